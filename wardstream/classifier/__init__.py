"""Text to score: how likely a text is to be a prompt injection."""

from wardstream.classifier.detector import Detector, DetectorError, Scan
from wardstream.classifier.loading import load_detector

__all__ = ["Detector", "DetectorError", "Scan", "load_detector"]
