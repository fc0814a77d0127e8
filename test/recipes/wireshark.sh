# Part of test/recipes/run: captures real traffic, and checks what the dissector makes of it.
# shellcheck shell=bash

here=() interface=lo marker_host=127.0.0.1

# A marker shows that the capture has begun, or that it has all that came before.
marker_is_captured() {
    "${here[@]}" bash -c "echo $1 >/dev/udp/$marker_host/9"
    grep -qas "$1" capture.pcap
}

capture() {
    rm -f capture.pcap
    "${here[@]}" dumpcap -q -i "$interface" -f udp -B 32 -P -w - >capture.pcap &
    local dumpcap=$!
    await marker_is_captured beginning
    "$@"
    await marker_is_captured conclusion
    kill "$dumpcap"
    wait "$dumpcap"
}

# values FIELD [FILTER]: one to a line.
values() {
    tshark -X lua_script:"$PREFIX/share/ofi-rdl/rdl.lua" -r capture.pcap -Y "${2:-$1}" \
        -T fields -e "$1" | tr , '\n'
}

expect_equal() { [[ $2 == "$3" ]] || fail "$1: expected \"$2\", found \"$3\""; }

expect_all_understood() {
    local frames
    frames=$(values frame.number '_ws.lua.error || rdl.malformed || !(rdl || udp.port == 9)')
    expect_equal 'frames that were not understood' '' "$frames"
}

# Only spliced data is checked. On a starved host a path may send in small batches, or pause long
# enough to give up its socket, and then never splices.
capture_spliced_transfer() {
    for _ in {1..5}; do
        capture pingpong -p 'udp;ofi_rdl' -m tagged -I 160 -S 60000
        if grep -q ' zero_copy_calls=[1-9]' output; then return; fi
    done
    fail "none of five long transfers was spliced"
}

recipe_wireshark() {
    need tshark tshark
    export HOME=$PWD
    local word sent seen

    capture pingpong -p 'udp;ofi_rdl' -m tagged -I 5 -S 20000
    expect_all_understood
    expect_equal 'messages of 20,000 bytes' 10 "$(values rdl.record.length | grep -cx 20000)"
    # Closing sends a few more after the counters were printed.
    sent=$(sed -n 's/.* datagrams_sent=\([0-9]*\).*/\1/p' output | paste -sd+)
    seen=$(values rdl.type | wc -l)
    ((seen >= sent)) || fail "the endpoints counted $((sent)) datagrams, and the dissector $seen"
    follow Wireshark >/dev/null
    for word in open cookie accept 'data offset=0 ' 'data .*\[message\]'; do expect "RDL +[0-9]+ $word"; done

    capture_spliced_transfer
    expect_all_understood
    expect_equal 'messages of 60,000 bytes' 320 "$(values rdl.record.length | grep -cx 60000)"
    (($(values rdl.checksum | wc -l) > 0)) || fail "a long transfer shows no checked data"

    head -c 32 /dev/urandom | base64 >key
    FI_OFI_RDL_KEY_FILE=$PWD/key capture pingpong -p 'udp;ofi_rdl' -I 5 -S 100
    expect_all_understood
    expect_equal 'records in sealed datagrams' '' "$(values rdl.record.type)"
    expect_equal 'different key shares' 2 "$(values rdl.handshake.key_share | sort -u | wc -l)"
    (($(values rdl.sealed | wc -l) >= 10)) || fail "the sealed datagrams are not shown as such"
}

spray() {
    on-host 1 rdl-doctor --listen >/dev/null &
    FI_OFI_RDL_STATS=1 on-host 2 rdl-doctor --connect 10.77.0.1 &>output
    wait $!
}

# Under in-net --paths.
recipe_wireshark_paths() {
    need tshark tshark
    export HOME=$PWD
    here=(on-host 1) interface=eth0 marker_host=10.77.0.2
    local router path
    for router in router1 router2; do
        for path in 0 1; do tc -n $router qdisc change dev path$path root tbf rate 20mbit burst 16k limit 32k; done
    done
    capture spray
    expect_all_understood
    (($(values rdl.path 'rdl.path.bytes > 100000' | sort -u | wc -l) > 1)) || fail "only one path shows"
    [[ $(comm -12 <(values rdl.control.challenge | sort -u) <(values rdl.control.response | sort -u) | wc -l) -gt 1 ]] ||
        fail "no response matches a challenge"
}
