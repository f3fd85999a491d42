"""The key of the kernels in Numba's disk cache. Computing it does not import Numba."""

from pathlib import Path
from zlib import crc32

SOURCE_PATHS = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[2] / "jit.py"]
"""The files that determine the compiled code, which freezes the constants that it imports."""

CACHE_KEY = f"{crc32(b''.join(path.read_bytes() for path in SOURCE_PATHS if path.is_file())):08x}"
