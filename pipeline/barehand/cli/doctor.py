from barehand.errors import BarehandError


def doctor() -> None:
    """Check the device, models, renderer, remotes, credentials and free disk, and say how to fix each."""
    from barehand.workspace.doctor.diagnosis import diagnose

    failures = 0
    for verdict, topic, detail in diagnose():
        print(f"{verdict:<5} {topic:<12} {detail}", flush=True)
        failures += verdict == "FAIL"
    if failures:
        raise BarehandError(f"{failures} of the checks failed")
