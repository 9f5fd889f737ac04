#!/bin/sh
read -r item || exit 1
printf '%s\n' "$item" >>seen
case $item in
*'"kind":"refuse"'*) exit 65 ;;
*'"kind":"fail"'*) case $item in *'"attempt":1,'*) exit 1 ;; esac ;;
esac
