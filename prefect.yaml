# When the flows run, and with what. `barehand-flows serve` deploys this file each time it starts.

definitions:
  # Names the deployments and their work pool. Workspaces that share a Prefect server need different names.
  workspace: &workspace barehand
  parameters: &parameters
    retry_seconds: [10, 60, 300]  # the waits before each new try after a network fault
    webhook: null  # a URL to post to when a run fails; "{{ $NAME }}" takes it from the environment

deployments:
  - name: *workspace
    entrypoint: barehand_flows.pipeline.refresh
    schedules: [{cron: "0 2 * * *", timezone: UTC}]  # every night
    parameters: *parameters
    work_pool: {name: *workspace}

  - name: *workspace
    entrypoint: barehand_flows.pipeline.retrain
    schedules: [{cron: "0 4 * * 6", timezone: UTC}]  # every Saturday
    parameters: *parameters
    work_pool: {name: *workspace}

  - name: *workspace
    entrypoint: barehand_flows.pipeline.check
    schedules: [{cron: "0 12 * * 0", timezone: UTC}]  # every Sunday
    parameters: *parameters
    work_pool: {name: *workspace}
