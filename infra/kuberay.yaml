# A Ray cluster for barehand's shard work, for the KubeRay operator. Before applying it:
#   push the image of infra/Dockerfile to a private registry, and put its name in `image`;
#   make a secret, barehand-s3, of the producer's AWS_ variables.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: barehand
spec:
  rayVersion: "2.61.0"  # the image's, from requirements.lock
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}  # the head does no shard work
    template:
      spec:
        automountServiceAccountToken: false
        containers:
          - &node
            name: ray
            image: registry.example.com/private/barehand:latest
            envFrom: [{secretRef: {name: barehand-s3}}]
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
            resources: {limits: {cpu: "2", memory: 8Gi}}
  workerGroupSpecs:
    - groupName: shards
      replicas: 4
      minReplicas: 0
      maxReplicas: 32
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          containers:
            - <<: *node
              resources: {limits: {cpu: "16", memory: 32Gi}}
---
# Ray runs whatever reaches it, so only its own pods and pods labelled as clients may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: barehand
spec:
  podSelector: {matchLabels: {ray.io/cluster: barehand}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {ray.io/cluster: barehand}}
        - podSelector: {matchLabels: {barehand/client: "true"}}
