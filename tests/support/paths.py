import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
BUILD = Path(os.environ.get("CORRAL_BUILD_DIR", ROOT / "build"))
CORRAL = BUILD / "corral"
