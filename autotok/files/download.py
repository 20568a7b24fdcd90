"""Fetches one whole file from an address."""

import http.client
import urllib.request

from autotok.errors import TokenizerNotFoundError
from autotok.files.source import MAX_FILE_BYTES

TIMEOUT_SECONDS = 30


def download(url: str, label: str, fix: str) -> bytes:
    """The content, or an error if any of it is missing. A terminal shows a progress bar."""
    from huggingface_hub.utils.tqdm import tqdm

    content = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            size = response.length
            if response.headers.get_content_type() == "text/html":
                raise ValueError("the answer is a web page")
            with tqdm(desc=label, total=size, unit="B", unit_scale=True, disable=None) as bar:  # type: ignore[no-untyped-call]
                while block := response.read(2**16):
                    content += block
                    bar.update(len(block))
                    if len(content) > MAX_FILE_BYTES:
                        raise ValueError(f"it is above the limit of {MAX_FILE_BYTES // 2**20} MiB")
        if not content or size not in (None, len(content)):
            raise ValueError(f"it ended after {len(content):,} bytes")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise TokenizerNotFoundError(label, f"the download of {url} failed ({error})", fix) from error
    return bytes(content)
