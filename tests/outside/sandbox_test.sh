#!/usr/bin/env bash
# Real toolchains in the sandbox: each project builds, tests and commits, and prints the same as
# outside. Package managers install through the proxy, from servers on the loopback.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/sandbox.sh"

# Before each test gets a home of its own.
python=$(python3 -c 'import os, sys; print(os.path.realpath(sys.executable))' 2>/dev/null)
node=$(node -p process.execPath 2>/dev/null)

before_each() {
	choose_sandbox
	mkdir seed
}

needs() {
	command -v "$1" >/dev/null || ! skip "there is no $1"
}

# in_every_layout SCRIPT
in_every_layout() {
	make_layouts
	for layout in "${layouts[@]}"; do
		cd "$dir/$layout" && assert_same "$1; $COMMIT"
	done
}

# A Python of the user's own, which finds its library beside itself.
install_python() {
	local version
	version=$(/usr/bin/python3 -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
	mkdir -p "$1"/{bin,lib} && cp "/usr/bin/$version" "$1/bin/python3" && cp -rL "/usr/lib/$version" "$1/lib" 2>/dev/null
}

test_python_in_the_home_and_in_a_virtual_environment() {
	needs_bubblewrap && needs /usr/bin/python3 || return 0
	install_python "$HOME/.pyenv/versions/own"
	local PATH=$HOME/.pyenv/versions/own/bin:$PATH
	printf '%s\n' 'import sys, unittest' 'class T(unittest.TestCase):' \
		'    def test(self): print(sys.prefix, sys.base_prefix, unittest.__file__)' >seed/test_a.py
	printf '%s\n' .venv __pycache__ >seed/.gitignore
	in_every_layout 'python3 -m unittest 2>/dev/null; python3 -m venv --clear --without-pip .venv
		. .venv/bin/activate; python -m unittest 2>/dev/null'
	PATH=${PATH#*:} assert_same '. .venv/bin/activate; python -c "import sys; print(sys.base_prefix)"'
}

test_node_in_the_home() {
	needs_bubblewrap && needs npm || return 0
	local prefix=$HOME/.nvm/versions/node/own
	mkdir -p "$prefix"/{bin,lib/node_modules} && cp "$node" "$prefix/bin"
	cp -rL "$(dirname "$(realpath "$(command -v npm)")")/.." "$prefix/lib/node_modules/npm"
	ln -s ../lib/node_modules/npm/bin/npm-cli.js "$prefix/bin/npm"
	local PATH=$prefix/bin:$PATH
	echo '{"name":"a","scripts":{"test":"node -p process.execPath"}}' >seed/package.json
	in_every_layout 'npm -s test'
}

test_rust_from_rustup() {
	needs_bubblewrap || return 0
	local sysroot
	sysroot=$(HOME=$(getent passwd "$(id -u)" | cut -d : -f 6) rustc --print sysroot 2>/dev/null)
	[[ $sysroot == */.rustup/* && -z ${AS_USER-} ]] || { skip 'there is no rustup' && return; }
	ln -s "${sysroot%/toolchains/*}" "$HOME/.rustup"
	mkdir seed/src && echo '#[test] fn works() { println!("ran") }' >seed/src/lib.rs && echo target >seed/.gitignore
	printf '[package]\nname = "a"\nedition = "2021"\n' >seed/Cargo.toml
	(cd seed && cargo -q generate-lockfile)
	in_every_layout 'cargo -V; rm -rf target; cargo test -q --offline --lib -- --nocapture | grep -v finished'
}

test_java_and_maven_of_the_system() {
	needs_bubblewrap && needs mvn && needs javac || return 0
	echo 'class A { public static void main(String[] a) { System.out.println(6 * 7); } }' >seed/A.java
	echo '*.class' >seed/.gitignore
	in_every_layout 'javac A.java; java A'
	assert_same 'mvn -B -v'
}

# serve_folder FOLDER: sets $port.
serve_folder() {
	mkfifo "$1.port"
	"$python" -u -m http.server -b 127.0.0.1 -d "$1" 0 >"$1.port" 2>"$1.log" &
	track
	read -rt 60 _ _ _ _ _ port _ <"$1.port"
}

test_package_managers_reach_the_allowed_server_and_no_other() {
	needs_bubblewrap && needs npm && needs python3 || return 0
	[ -z "${AS_USER-}${KIND-}" ] || return 0
	name_the_user
	mkdir -p ../site/simple/tiny ../other package wheel/tiny-1.dist-info
	serve_folder ../other
	local other=$port
	serve_folder ../site
	echo '{"name":"tiny","version":"1.0.0"}' >package/package.json && tar czf ../site/tiny.tgz package
	echo "{\"dist-tags\":{\"latest\":\"1.0.0\"},\"versions\":{\"1.0.0\":{\"name\":\"tiny\",\"version\":\"1.0.0\",
		\"dist\":{\"tarball\":\"http://127.0.0.1:$port/tiny.tgz\"}}}}" >../site/tiny
	printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >wheel/tiny-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >wheel/tiny-1.dist-info/WHEEL
	touch wheel/{tiny.py,tiny-1.dist-info/RECORD}
	(cd wheel && "$python" -m zipfile -c ../../site/simple/tiny/tiny-1-py3-none-any.whl ./*)
	git init -q ../site/repo && git -C ../site/repo commit -q --allow-empty -m a && git -C ../site/repo update-server-info
	cp -r ../site/. ../other && echo '{}' >package.json
	installs() {
		echo "npm install --no-audit --fetch-retries 0 --registry http://127.0.0.1:$1/ tiny"
		echo "python3 -m pip install --isolated --retries 0 --disable-pip-version-check -t lib$1 -i http://127.0.0.1:$1/simple tiny"
		echo "git clone -q http://127.0.0.1:$1/repo/.git clone$1"
	}
	local PATH=${python%/*}:$PATH tries
	mapfile -t tries < <(installs "$other")
	assert_fails_inside --allow "net:127.0.0.1:$port" -- "${tries[@]}" "env -u http_proxy -u HTTP_PROXY ${tries[2]}"
	assertEquals '' "$(cat ../other.log)"
	inside --allow "net:127.0.0.1:$port" "set -e; $(installs "$port")"
	assert_status 0
	assertTrue "[ -e node_modules/tiny ] && [ -e lib$port/tiny.py ] && [ -e clone$port/.git ]"
}

test_root_can_write_a_project_of_another_user() {
	needs_bubblewrap && [ "$(id -u)" = 0 ] && [ -z "${AS_USER-}${KIND-}" ] || return 0
	echo a >seed/a && chown -R 65534 seed && cd seed || return
	assert_same 'echo b >a; mkdir -p new; cat a'
	assert_fails_inside -- 'cat /etc/shadow' 'touch /usr/x'
}

. "$root/tests/support/sandbox_repeats.sh"
. shunit2
