# Usage: sh till.sh < BASKET
set -eu
for part in "${0%till.sh}"lib/*.sh; do . "$part"; done

money "$(subtotal)"
