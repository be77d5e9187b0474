#include "builtin.h"

enum { READ_ONLY = 1, PROJECT = 2, BOTH = READ_ONLY | PROJECT };

/* A group gives a rule for each of its leads with each of its patterns. Both are lists with commas.
 * A pattern that ends in " ..." gives two rules: one with any arguments, and one with none. */
static const struct group {
	unsigned sets;
	const char *comment, *start, *leads, *patterns;
} groups[] = {
	{ BOTH, "Files that hold keys, but not .env.example, .sample, .template or .dist.",
	  "deny *", "",
	  "*.env, */.env.[!dest]*, */.env.d[!i]*, */.env.e[!x]*, */.env.s[!a]*, */.env.t[!e]*, "
	  "*/.env.te[!m]*, */.envrc, *.pem, *[!/].key, *.p12, *.pfx, *.jks, *.keystore, "
	  "*.tfstate, */id_rsa*, */id_dsa*, */id_ecdsa*, */id_ed25519*, */.ssh/, */.gnupg/, "
	  "*/.aws/, */.azure/, */.kube/, */.netrc, */.pgpass, */.pypirc, */.git-credentials, "
	  "*/.vault-token, */credentials.json, */.pi/agent/auth.json, */.pi/agent/models.json, "
	  "*/.pi/agent/mcp.json, */pi-toolkit/keys, */pi-toolkit/mcp.json, */pi-toolkit/tokens/, "
	  "~/.npmrc, ~/.docker/config.json, ~/.cargo/credentials*, ~/.config/gh/, "
	  "~/.config/gcloud/, ~/.password-store/, ~/.*_history, /etc/shadow*, /etc/ssh/*_key, "
	  "/proc/*/environ" },
	{ BOTH, "Reading and searching. A sub-agent has these rules too.", "allow", "",
	  "read, grep, find, ls, subagent" },
	{ READ_ONLY, "No changes, by a tool or by a command.", "deny", "write ,edit ", "*" },
	{ PROJECT, "Changes inside the project, but not to what git or an agent will run.", "ask",
	  "write ,edit ", "./**/.git/, ./**/.pi/" },
	{ PROJECT, NULL, "allow", "write ,edit ", "./" },
	{ PROJECT, "This also covers the files that cp, mv, tee, sed -i and the like change.",
	  "ask write", "", "*" },
	{ BOTH, "The ways in which a command that reads can write, or run another.", "ask bash", "",
	  "find *-delete*, find *-fprint*, find *-fls*, rg --pre*, rg * --pre*, "
	  "sort *--compress*, fd *-[xX] *, fd *--exec*, awk *system*, awk *getline*, "
	  "awk *print*[>|]*, awk -[fi]*, awk *ENVIRON*, jq env*, jq *[!._a-z]env*, jq *ENV*, "
	  "sed -f*, sed [ewW] *, sed *[0-9$;{}]e *, sed *[0-9$;{}/][wW] *, sed */*/e *, "
	  "sed *[|#]e *, sed *[/|#]e, sed *[/|#]g[ew] *, git diff *--output*, "
	  "git log *--output*, git show *--output*, git grep *-O*, git grep *--open*, date *-s*" },
	{ BOTH, "Commands that only read.", "allow bash", "",
	  "cd ./*, pwd ..., ls ..., tree ..., cat ..., head ..., tail ..., nl ..., tac ..., "
	  "wc ..., file *, stat *, du ..., df ..., grep *, egrep *, fgrep *, rg *, find ..., "
	  "fd ..., sed *, awk *, jq *, cut *, tr *, sort ..., uniq ..., column ..., paste *, "
	  "comm *, diff *, cmp *, od ..., xxd ..., hexdump ..., strings *, nm *, objdump *, "
	  "readelf *, unzip -l *, md5sum ..., sha1sum ..., sha256sum ..., basename *, dirname *, "
	  "realpath *, readlink *, echo ..., printf *, seq *, true, false, :, test *, \\[ *, "
	  "sleep *, which *, type *, command -v *, whoami, id ..., uname ..., hostname, date, "
	  "date +*, date -u ..., nproc, free ..., uptime, ps ..., pgrep *, lsof *, cloc *, "
	  "tokei ..., set -e, set -x, set -eu, set -o pipefail, set -eo pipefail, "
	  "set -euo pipefail" },
	{ BOTH, NULL, "allow bash", "git ",
	  "status ..., diff ..., log ..., show ..., blame *, grep *, ls-files ..., ls-tree *, "
	  "rev-parse *, rev-list *, describe ..., shortlog ..., cat-file *, merge-base *, "
	  "check-ignore *, show-ref ..., reflog, reflog -*, reflog show ..., stash list ..., "
	  "stash show ..., worktree list, submodule status, remote, remote -v, remote get-url *, "
	  "tag, tag -l ..., tag --list ..., branch, branch -[avr], branch -[av][av], "
	  "branch --show-current, branch --list ..., branch --merged, branch --contains *, "
	  "config --get *, config user.name, config user.email" },
	{ BOTH, "Versions, and what is installed.", "allow bash",
	  "git ,python ,python3 ,pip ,node ,npm ,cargo ,rustc ,gcc ,clang ,make ,cmake ",
	  "--version" },
	{ BOTH, NULL, "allow bash", "",
	  "python -V, python3 -V, node -v, npm -v, go version, java -version, ruby -v, "
	  "npm ls ..., npm list ..., go env, go env GO*" },
	{ BOTH, NULL, "allow bash", "pip ,pip3 ,python -m pip ,python3 -m pip ,uv pip ",
	  "list ..., show *, freeze" },
	{ PROJECT, "Commands that edit. The rules for write decide where.", "allow bash", "",
	  "mkdir *, rmdir *, touch *, cp *, mv *, tee *, chmod +x *, chmod u+x *, chmod 755 *, "
	  "chmod 644 *" },
	{ PROJECT, "Git's local subcommands that lose nothing.", "ask bash", "git ",
	  "switch -[fC]*, switch * -f*, switch *--force*, switch *--discard*, mv -f*, mv * -f*, "
	  "mv *--force*, rm -f*, rm * -f*, rm *--force*, checkout -b * -f*, "
	  "checkout -b * --force*, branch * -[dDfmMC]*, branch * --[dfm][eo][lrv]*, "
	  "tag * -[df]*, tag * --[df][eo]*, restore *--worktree*, restore *-W*, merge --abort*, "
	  "cherry-pick --[as]*, revert --[as]*, reset *--hard*, reset *--merge*, "
	  "apply *--unsafe*, apply -R*, apply *--reverse*" },
	{ PROJECT, NULL, "allow bash", "git ",
	  "init, add *, commit ..., mv *, rm --cached *, rm -r --cached *, apply *, switch *, "
	  "checkout -b *, checkout main, checkout master, branch [!-]*, branch -d *, tag [!-]*, "
	  "tag -a *, stash, stash -u, stash push ..., stash pop ..., stash apply ..., "
	  "restore --staged *, reset, reset HEAD ..., reset --soft *, merge *, cherry-pick *, "
	  "revert *, fetch, fetch origin" },
	{ PROJECT, "Building and testing, but not installing or publishing.", "ask bash",
	  "make ,ninja ",
	  "*install*, *deploy*, *publish*, *release*, *push*, *upload*, *destroy*" },
	{ PROJECT, NULL, "ask bash", "mvn ,./mvnw ,gradle ,./gradlew ",
	  "*deploy*, *publish*, *release:*, *exec:*" },
	{ PROJECT, NULL, "ask bash", "",
	  "make -[Cf] [/~]*, make -[Cf] ..*, make *--eval*, cmake *install*, cmake -[EP]*, "
	  "./build/*..*, ./target/*..*" },
	{ PROJECT, NULL, "allow bash", "",
	  "CI=*, NODE_ENV=*, DEBUG=*, NO_COLOR=*, FORCE_COLOR=*, TZ=*, LANG=*, LC_ALL=*, "
	  "PYTHONPATH=*, PYTHONUNBUFFERED=*, RUST_BACKTRACE=*, RUST_LOG=*, GOOS=*, GOARCH=*, "
	  "CGO_ENABLED=*" },
	{ PROJECT, NULL, "allow bash", "",
	  "make ..., cmake *, ctest ..., ninja ..., meson setup *, meson compile ..., "
	  "meson test ..., ./configure ..., cc *, gcc *, g++ *, clang *, clang++ *, "
	  "clang-format *, clang-tidy *, ./a.out ..., ./build/*, ./target/debug/*, "
	  "./target/release/*, shellcheck *, bash -n *, rustc *, rustfmt *, gofmt *, "
	  "golangci-lint run ..., mvn *, ./mvnw *, gradle *, ./gradlew *, javac *, "
	  "dotnet restore ..., mix compile ..., rspec ..., rubocop ..., bundle exec rspec ..., "
	  "bundle exec rubocop ..., bundle exec rake test ..., ruby -c *, phpunit ..., "
	  "vendor/bin/phpunit ..., php -l *, uv sync, npm ci, npm install, npm outdated, "
	  "npm audit, pnpm install, yarn install, yarn, bun install, node --test ..., "
	  "node --check *" },
	{ PROJECT, NULL, "allow bash", "bazel ,deno ,dotnet ,just ,mix ,swift ,zig ",
	  "build ..., test ..." },
	{ PROJECT, NULL, "allow bash", "cargo ",
	  "build ..., check ..., test ..., clippy ..., fmt ..., run ..., doc ..., bench ..., "
	  "tree ..., nextest *, metadata ..." },
	{ PROJECT, NULL, "allow bash", "go ",
	  "build ..., test ..., vet ..., fmt ..., run .*, run main.go ..., list ..., doc *, "
	  "mod tidy, mod download, generate ..." },
	{ PROJECT, NULL, "allow bash", "source ,. ", ".venv/bin/activate, venv/bin/activate" },
	{ PROJECT, NULL, "allow bash", "python ,python3 ",
	  "-m venv .venv, -m json.tool ..., manage.py test ..., test*.py ..." },
	{ PROJECT, NULL, "allow bash",
	  "python -m ,python3 -m ,.venv/bin/python -m ,.venv/bin/,uv run ,poetry run ,",
	  "pytest ..., unittest ..., py_compile *, mypy ..., pyright ..., ruff *, black *, "
	  "isort *, flake8 ..., pylint *, coverage *, tox ..." },
	{ PROJECT, NULL, "allow bash", "npx ,pnpm exec ,node_modules/.bin/,./node_modules/.bin/,",
	  "tsc ..., jest ..., vitest ..., mocha ..., eslint *, prettier *, playwright test ..." },
	{ PROJECT, NULL, "allow bash", "npm ,npm run ,pnpm ,pnpm run ,yarn ,bun ,bun run ",
	  "test*, build*, lint*, typecheck*, type-check*, check*, format*" },
};

/* Takes the next item off a list with commas. */
static bool next_item(struct span *rest, struct span *item)
{
	const char *comma = rest->data ? memchr(rest->data, ',', rest->len) : NULL;

	*item = comma ? (struct span){ rest->data, (size_t)(comma - rest->data) } : *rest;
	*rest = comma ? span_from(*rest, item->len + 1) : NO_SPAN;
	return item->data;
}

static void add_rules(struct buf *text, const struct group *group, struct span lead)
{
	for (struct span rest = span_of(group->patterns), pattern; next_item(&rest, &pattern);) {
		pattern = span_trim(pattern);
		const char *dots = span_find(pattern, span_of(" ..."));
		int len = (int)(dots ? (size_t)(dots - pattern.data) : pattern.len);

		for (int with_arguments = 0; with_arguments <= (dots != NULL); with_arguments++)
			buf_printf(text, "%s %.*s%.*s%s\n", group->start, (int)lead.len, lead.data,
				   len, pattern.data, with_arguments ? " *" : "");
	}
}

bool builtin_add_text(const char *name, struct buf *text, struct buf *error)
{
	unsigned set = !strcmp(name, "builtin:project")     ? PROJECT
		       : !strcmp(name, "builtin:read-only") ? READ_ONLY
							    : 0;

	if (!set) {
		buf_printf(error,
			   "there is no %s; the built-in rules are builtin:read-only and "
			   "builtin:project",
			   name);
		return false;
	}
	buf_printf(text,
		   "# %s. The first rule that matches decides, and with none the gate asks.\n",
		   name);
	for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
		struct span leads = span_of(group->leads), lead;

		if (group->comment && group->sets & set)
			buf_printf(text, "\n# %s\n", group->comment);
		while (group->sets & set && next_item(&leads, &lead))
			add_rules(text, group, lead);
	}
	return true;
}
