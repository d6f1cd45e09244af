"""What one web process allows. docs/reference/api.md lists these."""

from taskcore.model.sizes import MB

BODY_BYTES = 8 * MB
SIGN_IN_BYTES = 8 * 1024
UPLOAD_BYTES = 256 * MB
STALL_SECONDS = 60  # after which a client that neither sends nor reads is dropped
CONNECTIONS = 6
SUBMIT_CONNECTIONS = 4  # in addition to CONNECTIONS
TRANSFERS = 16  # uploads and downloads at once: each keeps a file open
TRANSFERS_PER_TOKEN = 4
FAILED_SIGN_INS = 10  # in a minute, from one address
ADDRESSES = 10_000  # whose failures are remembered
PAGE = 200  # rows; one run may be as large as 2 MB
WAIT_SECONDS = 50  # the longest `?wait=`; proxies time out after 60
