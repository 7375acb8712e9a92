#!/bin/sh
# Waits for S3 and Lakekeeper, makes the bucket, and bootstraps Lakekeeper. It runs at every `up`.
set -eu

store=http://127.0.0.1:8333
management=http://127.0.0.1:8282/management/v1

call() { curl --silent --show-error --fail --max-time 20 "$@"; }
as_root() {
    call --aws-sigv4 aws:amz:us-east-1:s3 --user trial:trial-secret \
        --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --output /dev/null "$@"
}
patience='--retry 60 --retry-delay 1 --retry-all-errors'

# shellcheck disable=SC2086 # The options are meant to be split.
{
    as_root $patience "$store/"
    as_root --head "$store/lake" 2>/dev/null || as_root --request PUT "$store/lake"
    info=$(call $patience "$management/info")
}
case $info in
*'"bootstrapped":true'*) ;;
*) call --json '{"accept-terms-of-use": true}' "$management/bootstrap" ;;
esac
