from report.conftest import awkward, frame, result, rich

__all__ = ["awkward", "frame", "result", "rich"]
