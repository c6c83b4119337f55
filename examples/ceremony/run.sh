#!/bin/sh
# Plays a whole sign-off on synthetic data, with throw-away keys: run.sh [NEW_FOLDER]
# Each party works in its own folder, and only files pass between them.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=${1:-$(mktemp -d)}
mkdir -p "$work" && cd "$work" && mkdir supplier oem assessor
export PASSLINE_KEY_PASSWORD=throw-away

step() { printf '\n=== %s\n' "$*"; }
expect() {
    wanted=$1 && shift && code=0
    "$@" || code=$?
    [ "$code" = "$wanted" ] || { echo "Expected exit code $wanted, but got $code." >&2 && exit 1; }
}

step "Each party makes a key. The OEM freezes its test set."
python3 "$here/make_data.py" oem
supplier=$(passline keygen --name "Example Vision, release" -o supplier/key.p12 | tail -n 1)
oem=$(passline keygen --name "Example Motors, Qualitätsprüfung" -o oem/key.p12 | tail -n 1)
set_digest=$(passline freeze oem/labels.json -o oem/pallets.set | tail -n 1)
sed "1d; s/SUPPLIER_FINGERPRINT/$supplier/; s/OEM_FINGERPRINT/$oem/; s/TEST_SET_DIGEST/$set_digest/" \
    "$here/protocol.yaml" >oem/protocol.yaml

step "Both sign the agreement, before any test."
id=$(passline agree oem/protocol.yaml --test-set oem/pallets.set -o supplier/agreement.pdf | tail -n 1)
echo "$id" >assessor/agreement-id.txt
passline sign supplier/agreement.pdf --as supplier --key supplier/key.p12 --yes
cp supplier/agreement.pdf oem/
passline sign oem/agreement.pdf --as oem --key oem/key.p12 --yes

run() {
    passline run oem/agreement.pdf --test-set oem/pallets.set --detections "oem/detections-$1.json" \
        --build "oem/build-$1.yaml" --log oem/attempts.log -o "oem/package-$1"
}
step "The first build fails. The second passes, and its report says that it is attempt 2."
expect 3 run 1.0
expect 0 run 1.1

step "Both sign the report."
cp -R oem/package-1.1 supplier/package
passline sign supplier/package --as supplier --key supplier/key.p12 --agreement-id "$id" --yes
cp supplier/package/report.pdf oem/package-1.1/
passline sign oem/package-1.1 --as oem --key oem/key.p12 --agreement-id "$id" --yes

step "An assessor checks it against the agreement ID in the contract, and computes the results again."
cp -R oem/package-1.1 assessor/package
expect 0 passline verify assessor/package --agreement-id "$id" \
    --test-set oem/pallets.set --detections oem/detections-1.1.json

step "One more byte, and it no longer verifies."
{ cat assessor/package/report.pdf && echo; } >assessor/altered.pdf
expect 7 passline verify assessor/altered.pdf --agreement-id "$id"

step "Done. The signed report is $(pwd)/assessor/package/report.pdf"
