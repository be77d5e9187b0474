/* The rule sets that ship with the gate: builtin:read-only and builtin:project. */
#include "rules.h"

#define PIPS "pip ,pip3 ,python -m pip ,python3 -m pip ,uv pip ,./.venv/bin/pip ,./venv/bin/pip "
#define LOGS "log, out, err, diff, patch"
/* Words that say that a script or a target reaches beyond the project, or destroys data. */
#define OUTWARD "*deploy*, *publish*, *push*, *upload*, *destroy*"
#define DRASTIC                                                                                    \
	"*install*, *release*, *migrat*, *rollback*, *purge*, *wipe*, *drop*, *reset*, "           \
	"*[-=_]prod*"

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
	  "*/.pi/agent/mcp.json, */pi-toolkit/keys, */pi-toolkit/mcp.json, "
	  "*/pi-toolkit/tokens/, ~/.npmrc, ~/.docker/config.json, ~/.cargo/credentials*, "
	  "~/.config/gh/, ~/.config/gcloud/, ~/.password-store/, ~/.*_history, /etc/shadow*, "
	  "/etc/ssh/*_key, /proc/*/environ" },
	{ BOTH, "Reading and searching. A sub-agent has these rules too.", "allow", "",
	  "read, grep, find, ls, subagent" },
	{ READ_ONLY, "No changes, by a tool or by a command.", "deny", "write ,edit ", "*" },
	{ PROJECT, "Changes inside the project, but not to what git or an agent will run.", "ask",
	  "write ,edit ", "./**/.git/, ./**/.pi/" },
	{ PROJECT, NULL, "allow", "write ,edit ", "./" },
	{ PROJECT, "Logs may also go straight into /tmp.", "ask write", "", "/tmp/*/?*" },
	{ PROJECT, NULL, "ask bash", "mv * /tmp/*.", LOGS },
	{ PROJECT, NULL, "allow write", "/tmp/*.", LOGS },
	{ PROJECT, "This also covers the files that cp, mv, tee, sed -i and the like change.",
	  "ask write", "", "*" },
	{ BOTH, "The ways in which a command that reads can write, or run another.", "ask bash", "",
	  "find *-delete*, find *-fprint*, find *-fls*, rg --pre*, rg * --pre*, "
	  "sort *--compress*, fd *-[xX] *, fd *--exec*, awk *system*, awk *getline*, "
	  "awk *print*[>|]*, awk -[fi]*, awk *ENVIRON*, jq env*, jq *[!._a-z]env*, jq *ENV*, "
	  "sed -f*, sed [ewW] *, sed *[0-9$;{}]e *, sed *[0-9$;{}/][wW] *, sed */*/e *, "
	  "sed *[|#]e *, sed *[/|#]e, sed *[/|#]g[ew] *, git diff *--output*, "
	  "git log *--output*, git show *--output*, git grep *-O*, git grep *--open*, "
	  "date *-s*, yq *-i*, yq *env*, yq *load*, ag *--pager*, tar -t* --[ctu]*, tar -t* -I*" },
	{ BOTH, "Commands that only read.", "allow bash", "",
	  "cd ./*, pwd ..., ls ..., tree ..., cat ..., head ..., tail ..., nl ..., tac ..., "
	  "wc ..., file *, stat *, du ..., df ..., grep *, egrep *, fgrep *, rg *, find ..., "
	  "fd ..., sed *, awk *, jq *, cut *, tr *, sort ..., uniq ..., column ..., paste *, "
	  "comm *, diff *, cmp *, od ..., xxd ..., hexdump ..., strings *, nm *, objdump *, "
	  "readelf *, unzip -l *, md5sum ..., sha1sum ..., sha256sum ..., basename *, "
	  "dirname *, realpath *, readlink *, echo ..., printf *, seq *, true, false, :, "
	  "test *, \\[ *, sleep *, which *, type *, command -v *, whoami, id ..., uname ..., "
	  "hostname, date, date +*, date -u ..., nproc, free ..., uptime, ps ..., pgrep *, "
	  "lsof *, cloc *, tokei ..., set -e, set -x, set -eu, set -o pipefail, "
	  "set -eo pipefail, set -euo pipefail, ag *, yq *, rev ..., fold ..., fmt ..., "
	  "expand ..., join *, expr *, cksum ..., shasum ..., sha512sum ..., size *, ldd *, "
	  "c++filt ..., zcat *, zgrep *, zipinfo *, tar -tf *, tar -t[vz]f *, "
	  "tar -t[vz][vz]f *, whereis *, pkg-config *, getconf *, lscpu, locale, exit ..., "
	  "addr2line *, ar t *, jar tf *, ss -[lt][lnt][lnpt], ss -[lt][lnt][npt][np], "
	  "netstat -[alnt]*, ulimit -[acns], printenv PATH" },
	{ BOTH, NULL, "ask bash", "git ",
	  "branch * -[dDfmMC]*, branch * --[dfm][eo][lrv]*, branch * -[arv][dDfM]*, "
	  "tag * -[df]*, tag * --[df][eo]*" },
	{ BOTH, NULL, "allow bash", "git ",
	  "status ..., diff ..., diff-tree *, diff-index *, diff-files ..., range-diff *, "
	  "log ..., show ..., blame *, grep *, ls-files ..., ls-tree *, rev-parse *, "
	  "rev-list *, name-rev *, describe ..., shortlog ..., cat-file *, merge-base *, "
	  "cherry ..., check-ignore *, check-attr *, count-objects ..., for-each-ref ..., "
	  "show-ref ..., show-branch ..., symbolic-ref --short HEAD, reflog, reflog -*, "
	  "reflog show ..., stash list ..., stash show ..., worktree list ..., "
	  "submodule status ..., remote, remote -v, remote get-url *, clean -n, clean -nd, "
	  "clean -ndx, tag, tag -l ..., tag --list ..., tag --sort*, tag --contains *, "
	  "tag --points-at *, branch, branch -[avr] ..., branch -[av][av], branch -avv, "
	  "branch --all ..., branch --show-current, branch --list ..., branch --merged ..., "
	  "branch --no-merged ..., branch --sort*, branch --contains *, config --get *, "
	  "config user.name, config user.email, branch --format*, clean --dry-run" },
	{ BOTH, "Versions, and what is installed.", "allow bash",
	  "git ,python ,python3 ,pip ,pip3 ,uv ,poetry ,node ,npm ,pnpm ,yarn ,bun ,deno ,"
	  "cargo ,rustc ,cc ,gcc ,g++ ,clang ,make ,cmake ,java ,ruby ,bundle ,php ,composer ,"
	  "dotnet ,swift ,perl ,bash ,docker ,rg ,ninja ,mix ,elixir ,gem ,rustup ,terraform ",
	  "--version" },
	{ BOTH, NULL, "allow bash", "",
	  "python -V, cargo -V, rustc -V, python3 -V, node -v, npm -v, go version, "
	  "java -version, ruby -v, php -v, npm ls ..., npm list ..., npm explain *, npm run, "
	  "pnpm ls ..., pnpm list ..., pnpm why *, yarn list ..., yarn why *, go env, "
	  "go env GO*, rustup show, gem list ..., bundle list, bundle show ..., "
	  "composer show ..., poetry show ..., uv tree ..., dotnet --info, dotnet list *, "
	  "npm view *, npm why *, npm pkg get *, mix deps, docker ps ..., docker images ..., "
	  "docker compose ps ..., docker compose logs ..." },
	{ BOTH, NULL, "allow bash", PIPS, "list ..., show *, freeze, check" },
	{ PROJECT, "Commands that edit. The rules for write decide where.", "allow bash", "",
	  "mkdir *, rmdir *, touch *, cp *, mv *, tee *, chmod +x *, chmod u+x *, chmod 755 *, "
	  "chmod 644 *, chmod a+x *, chmod -x *" },
	{ PROJECT, "Git's local subcommands that lose nothing.", "ask bash", "git ",
	  "switch -[fC]*, switch * -f*, switch *--force*, switch *--discard*, mv -f*, "
	  "mv * -f*, mv *--force*, rm -f*, rm -rf*, rm * -r*, rm * -f*, rm *--force*, "
	  "checkout -b * -f*, checkout -b * --force*, restore *--worktree*, restore *-W*, "
	  "merge --abort*, cherry-pick --[as]*, revert --[as]*, reset *--hard*, "
	  "reset *--merge*, apply *--unsafe*, apply -R*, apply *--reverse*, fetch *:?*, "
	  "fetch *--upload*" },
	{ PROJECT, NULL, "allow bash", "git ",
	  "init, init -q, init -b *, add *, commit ..., mv *, rm [!-]*, rm --cached *, "
	  "rm -r --cached *, apply *, switch *, checkout -b *, checkout -, checkout main, "
	  "checkout master, branch [!-]*, branch -d *, branch -m *, tag [!-]*, tag -a *, "
	  "stash, stash -[kmqu]*, stash --include-untracked, stash push ..., stash save ..., "
	  "stash pop ..., stash apply ..., restore --staged *, reset, reset HEAD*, reset -- *, "
	  "reset --soft *, reset --mixed *, merge *, cherry-pick *, revert *, "
	  "rebase --continue, bisect start ..., bisect good ..., bisect bad ..., bisect log, "
	  "bisect reset, fsck, fetch, fetch --all, fetch origin ..., fetch --tags" },
	{ PROJECT, "Building and testing, but not installing or publishing.", "ask bash",
	  "make ,ninja ,just ,rake ,npm run ,pnpm ,yarn ,bun run ", OUTWARD },
	{ PROJECT, NULL, "ask bash", "make ,ninja ", DRASTIC },
	{ PROJECT, NULL, "ask bash", "mvn ,./mvnw ,gradle ,./gradlew ,sbt ",
	  "*deploy*, *publish*, *release:*, *exec:*, *upload*, *flyway*, *liquibase*" },
	{ PROJECT, NULL, "ask bash", "",
	  "make -[Cf] [/~]*, make -[Cf] ..*, make *--eval*, make prod*, cmake *install*, "
	  "cmake -[EP]*, ./*/../*, go * -exec*, go env *-[uw]*, go run *@*, go clean *cache*" },
	{ PROJECT, NULL, "allow bash", "",
	  "CI=*, NODE_ENV=*, NODE_OPTIONS=--max-old-space-size=????, "
	  "NODE_OPTIONS=--experimental-vm-modules, DEBUG=*, VERBOSE=*, NO_COLOR=*, "
	  "FORCE_COLOR=*, TZ=*, LANG=*, LC_ALL=*, PYTHONPATH=*, PYTHONUNBUFFERED=*, "
	  "PYTHONDONTWRITEBYTECODE=*, PYTHONHASHSEED=*, PYTHONWARNINGS=*, "
	  "DJANGO_SETTINGS_MODULE=*test*, RUST_BACKTRACE=*, RUST_LOG=*, RUSTFLAGS=*, "
	  "RUSTDOCFLAGS=*, GOOS=*, GOARCH=*, CGO_ENABLED=*, CC=gcc, CC=clang, CXX=g++, "
	  "CXX=clang++, CFLAGS=*, CXXFLAGS=*, ASAN_OPTIONS=*, UBSAN_OPTIONS=*, RAILS_ENV=test, "
	  "MIX_ENV=test, APP_ENV=test*, GIT_PAGER=cat, PAGER=cat, GIT_EDITOR=true, "
	  "GOFLAGS=-mod=???, GOWORK=off, GOMAXPROCS=*, CARGO_TERM_COLOR=*, "
	  "RUST_TEST_THREADS=*, LOG_LEVEL=*, OMP_NUM_THREADS=*, CUDA_VISIBLE_DEVICES=*, "
	  "MPLBACKEND=*, TERM=*, COLUMNS=*" },
	{ PROJECT, NULL, "allow bash", "",
	  "make ..., cmake *, ctest ..., ninja ..., meson setup *, meson compile ..., "
	  "meson test ..., ./configure ..., ./autogen.sh, autoreconf ..., cc *, c++ *, gcc *, "
	  "g++ *, clang *, clang++ *, clang-format *, clang-tidy *, cppcheck *, gcov *, "
	  "shellcheck *, shfmt *, bats *, bash -n *, sh -n *, rustc *, rustfmt *, gofmt *, "
	  "goimports *, gofumpt *, staticcheck ..., golangci-lint run ..., mvn *, ./mvnw *, "
	  "gradle *, ./gradlew *, javac *, javap *, kotlinc *, ktlint ..., sbt compile, "
	  "sbt test*, dotnet run ..., dotnet restore ..., dotnet format ..., dotnet clean ..., "
	  "mix compile ..., mix format ..., mix credo ..., mix dialyzer, mix deps.get, "
	  "ruby -c *, ruby -Itest test/*, php -l *, php artisan test ..., perl -c *, "
	  "prove ..., composer test*, composer lint*, composer validate ..., "
	  "composer dump-autoload, composer install, bundle install, uv sync ..., uv lock, "
	  "uv build, uv venv, poetry install, poetry check, poetry build, npm ci, "
	  "bundle exec rake, npm install, npm outdated, npm audit, npm t, pnpm install, "
	  "pnpm install --frozen-lockfile, yarn install, yarn install --frozen-lockfile, yarn, "
	  "bun install, node --test ..., node --check *, node -c *, deno check *, "
	  "deno lint ..., deno fmt ..., zig fmt *, swiftlint ..., bazel query *, "
	  "terraform fmt ..., terraform validate, helm lint ..., hadolint *, actionlint ..., "
	  "java -cp out [A-Z]*, java -cp . [A-Z]*, java -jar target/*, java -jar build/*, "
	  "sbt scalafmt*, swiftformat *, stylua *, luacheck *, busted ..., hlint *, "
	  "markdownlint *, pnpm i, npm i, npm ci --silent, npm ci --no-audit, "
	  "npm ci --ignore-scripts, npm install --silent, npm pack --dry-run, uv lock --check, "
	  "poetry lock, docker compose config -q, "
	  "terraform init -backend=false, helm template *" },
	{ PROJECT, NULL, "allow bash", "uv pip ,./.venv/bin/pip ,./venv/bin/pip ",
	  "install -r requirements.txt, install -r requirements-dev.txt, install -e ., "
	  "install -e .\\[dev], install -e .\\[test], install -q -r requirements.txt, "
	  "install -q -e ." },
	{ PROJECT, NULL, "allow bash",
	  "bazel ,deno ,dotnet ,mix ,swift ,zig ,cabal ,stack ,dune ,dart ,flutter ,gleam ,lein ",
	  "build ..., test ..." },
	{ PROJECT, NULL, "allow bash", "dart ,flutter ", "analyze ..., format *, pub get" },
	{ PROJECT, NULL, "allow bash", "cargo ,cargo +nightly ,cargo +stable ",
	  "build ..., check ..., test ..., clippy ..., fmt ..., run ..., doc ..., bench ..., "
	  "tree ..., nextest *, metadata ..., clean, insta test ..., llvm-cov ..., expand ..., "
	  "audit, fetch" },
	{ PROJECT, NULL, "allow bash", "go ",
	  "build ..., test ..., vet ..., fmt ..., run .*, run main.go ..., run cmd/*, "
	  "list ..., doc *, mod tidy, mod download, mod verify, mod graph, mod why *, "
	  "tool cover *, generate ..., work sync" },
	{ PROJECT, NULL, "allow bash", "source ,. ", ".venv/bin/activate, venv/bin/activate" },
	{ PROJECT, NULL, "allow bash", "python ,python3 ,uv run python ,./.venv/bin/python ",
	  "-m venv .venv, -m venv venv, -m json.tool ..., -m unittest ..., -m doctest *, "
	  "-m py_compile *, -m compileall ..., -m build ..." },
	{ PROJECT, NULL, "allow bash",
	  "python -m ,python3 -m ,./.venv/bin/python -m ,./venv/bin/python -m ,"
	  "uv run python -m ,./.venv/bin/,./venv/bin/,uv run ,uvx ,poetry run ,pipenv run ,"
	  "pdm run ,hatch run ,",
	  "pytest ..., mypy ..., pyright ..., ruff *, black *, isort *, flake8 ..., pylint *, "
	  "pyflakes *, coverage run -m pytest ..., coverage run -m unittest ..., "
	  "coverage [chjrx][emost]*, tox ..." },
	{ PROJECT, NULL, "allow bash", "uv run ,poetry run ,",
	  "nox ..., bandit *, yamllint *, codespell ..., pre-commit run ..., sphinx-build *, "
	  "mkdocs build ..., alembic heads, alembic history ..." },
	{ PROJECT, NULL, "allow bash", "bundle exec ,./bin/,",
	  "rspec ..., rubocop ..., standardrb ..., brakeman ..., rake test*, rake spec*, "
	  "rails test*, rails routes ..., rails zeitwerk:check" },
	{ PROJECT, NULL, "allow bash", "./vendor/bin/",
	  "phpunit ..., pest ..., phpstan ..., psalm ..., phpcs ..., pint ..." },
	{ PROJECT, NULL, "allow bash", "npx ,pnpm ,pnpm exec ,yarn ,bunx ,./node_modules/.bin/,",
	  "tsc ..., vue-tsc ..., jest ..., vitest ..., mocha ..., ava ..., eslint ..., "
	  "oxlint ..., biome *, stylelint *, prettier *, svelte-check ..., "
	  "playwright test ..., cypress run ..., vite build ..., next build, next lint, "
	  "ng test ..., ng build ..., ng lint, tsup ..., webpack, webpack --mode *, rollup -c, "
	  "prisma generate, prisma validate, prisma format" },
	{ PROJECT, NULL, "allow bash",
	  "npm ,npm run ,pnpm ,pnpm run ,yarn ,yarn run ,bun ,bun run ,hatch run ,deno task ,"
	  "just ,task ,npx turbo run ,pnpm turbo run ,npx nx ",
	  "test*, build*, compile*, lint*, typecheck*, type-check*, check*, format*, fmt*, "
	  "coverage*" },
	{ PROJECT, NULL, "allow bash", "npm run ,pnpm ,pnpm run ,yarn ,bun run ",
	  "dev, tsc ..., e2e ..., bench ..., generate, codegen, docs, verify, validate" },
	{ PROJECT,
	  "The project's own scripts and programs, if their names say that they are harmless.",
	  "allow bash", "./",
	  "test*, run[-_]test*, runtests*, manage.py test ..., manage.py check ..., "
	  "manage.py makemigrations ..., manage.py showmigrations ..., setup.py build*, "
	  "setup.py test, build/*, target/debug/*, target/release/*" },
	{ PROJECT, NULL, "ask bash", "./",
	  OUTWARD ", " DRASTIC
		  ", * prod*, * /dev/[!n]*, *delet*, *remov*, *clean*, *clear*, *flush*, *nuke*, "
		  "*truncat*, *eras*, *kill*, *send*, *secret*, *credential*, *--force*" },
	{ PROJECT, NULL, "allow bash", "./,./scripts/,./tools/,./src/,./bin/,./dist/",
	  "test*, run[-_]test*, build*, check*, lint*, format.*, verify*, validate*, repro*, "
	  "debug*, bench*, example*, demo*, gen[-_e]*, analy[sz]e*, main ..., main.*, index.*, "
	  "app ..., app.*, cli.*, a.out ..." },
	{ PROJECT, NULL, "allow bash", "valgrind ,valgrind --leak-check=full ",
	  "./build/*, ./a.out ..., ./test*" },
};

static void add_rules(struct buf *text, const struct group *group, struct span lead)
{
	for (const char *at = group->patterns; *at; at += strspn(at, ", ")) {
		struct span pattern = { at, strcspn(at, ",") };
		const char *dots = span_find(pattern, span_of(" ..."));
		int len = (int)(dots ? (size_t)(dots - at) : pattern.len);

		for (int with_arguments = 0; with_arguments <= (dots != NULL); with_arguments++)
			buf_printf(text, "%s %.*s%.*s%s\n", group->start, (int)lead.len, lead.data,
				   len, at, with_arguments ? " *" : "");
		at += pattern.len;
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
		if (!(group->sets & set))
			continue;
		if (group->comment)
			buf_printf(text, "\n# %s\n", group->comment);
		for (const char *lead = group->leads; lead; lead = strchr(lead, ',')) {
			lead += *lead == ',';
			add_rules(text, group, (struct span){ lead, strcspn(lead, ",") });
		}
	}
	return true;
}
