#!/bin/sh
# It fails twice: the pool retries once, and then it is the parser's turn.
while read -r item; do
  printf '%s\n' "$item" >>seen
  report='"state":"DONE"'
  case $item in
  *'"kind":"refuse"'*) report='"state":"ERROR","errorType":"BUSINESS"' ;;
  *'"kind":"fail"'*) case $item in *'"attempt":'[12],*) report='"state":"ERROR"' ;; esac ;;
  esac
  echo "${item%%,*},$report}"
done
