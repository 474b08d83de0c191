"""What is installed and ready to run."""

from mobisim.paths import bundled
from mobisim.policies.registry import registered


def catalogue() -> dict[str, dict[str, str]]:
    """Return the policies and the bundled scenarios, each with a summary."""
    scenarios = {
        f"scenarios/{path.name}": path.read_text("utf-8").partition("\n")[0].strip("# .")
        for path in sorted(bundled("scenarios").glob("*.yaml"))
    }
    policies = {name: summary for name, (_, summary) in registered().items()}
    return {"policies": policies, "scenarios": scenarios}
