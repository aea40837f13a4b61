#!/bin/sh
# A cron job that reports once a day, however often it is run.
#
#     examples/nightly_report.sh telegram:1001

df -h . | msglife send "$1" --key "disk-report-$1-$(date +%F)"
status=$?
case $status in
    3) echo "Stored. The next run, or a running bot, will deliver it." >&2 ;;
    4) echo "It may not have arrived: see 'msglife outbox list --status held'." >&2 ;;
esac
exit $status
