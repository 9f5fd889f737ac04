#!/bin/sh
# Books entries until the pool has none ready. In PLAIN mode, the bot asks for its items.
set -eu

while item=$(nightdesk items next -o json); do
  id=$(printf '%s' "$item" | python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])')
  echo "booked item $id of $NIGHTDESK_DATAPOOL"
  nightdesk items "done" "$id"
done
