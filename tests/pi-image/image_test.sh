#!/usr/bin/env bash
# pi-image by itself. What it refuses is tested through the read tool.
. "$(dirname "$0")/../support/harness.sh"

# A JPEG that is twice as wide as high: a BMP whose PNG would have too many bytes becomes one.
make_photo() {
	{
		printf '%b' 'BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x80\0\0\0\x40\0\0\0\1\0\x18'
		head -c 25 /dev/zero
		seq 99999 | gzip | head -c 24576
	} | pi-image --bytes 10000 >photo
}

# tagged TIFF_BYTES: the photo with that Exif data, which is 22 bytes long.
tagged() {
	printf '%b' '\xff\xd8\xff\xe1\0\x1eExif\0\0' "$1"
	tail -c +3 photo
}

# The height and width of the JPEG on standard input.
size() {
	od -An -v -tx1 | tr -d ' \n' | sed -E 's/.*ffc0001108(....)(....).*/\1 \2/'
}

test_a_photo_is_turned_upright_as_it_is_scaled() {
	local turn
	make_photo
	for turn in {0..9}; do
		tagged 'MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\x0'"$turn"'\0\0' | pi-image --side 32 >"big-endian.$turn"
		tagged 'II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\x0'"$turn"'\0\0\0' | pi-image --side 32 >little-endian
		assertTrue "byte order, $turn" "cmp little-endian big-endian.$turn"
		assertEquals "size, $turn" "$([[ $turn == [5-8] ]] && echo 0020 0010 || echo 0010 0020)" "$(size <little-endian)"
	done
	assertEquals 'different copies' 8 "$(cksum big-endian.* | cut -d ' ' -f 1 | sort -u | wc -l)"
}

. shunit2
