"""Validation that the service and `transom check` apply in addition to the schema."""

from transom.appliance.settings.load import Requirement
from transom.appliance.settings.memory_budget import check_memory_budget

SERVICE_REQUIREMENTS: tuple[Requirement, ...] = (check_memory_budget,)
