"""Secrets, found in linear time.

One that is known by its own form, such as an issuer's token, is masked and can hold a call. A password is known
only by where it stands, which is most often where it belongs, so it is masked and holds nothing.
"""

from wardstream.policy.secrets.issued import find_secrets
from wardstream.policy.secrets.masking import MASK, mask, mask_value

__all__ = ["MASK", "find_secrets", "mask", "mask_value"]
