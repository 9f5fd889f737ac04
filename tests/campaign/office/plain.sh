#!/bin/sh
while item=$(nightdesk items next -o json); do
  printf '%s\n' "$item" >>seen
  id=${item%%,*}
  id=${id#*:}
  # A report may be repeated, so it waits out a store that cannot take it.
  until nightdesk items "done" "$id"; do sleep 0.1; done
  echo "$id" >>acknowledged
done
