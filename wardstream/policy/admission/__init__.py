"""Which MCP servers, plugins, skills and commands may be used, by an OpenACA version 1 policy."""

from wardstream.policy.admission.evaluation import Admission, admit
from wardstream.policy.admission.gates import RiskGates
from wardstream.policy.admission.lists import AdmissionPolicy

__all__ = ["Admission", "AdmissionPolicy", "RiskGates", "admit"]
