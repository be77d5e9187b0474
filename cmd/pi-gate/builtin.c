#include "builtin.h"

enum { READ_ONLY = 1, PROJECT = 2, BOTH = READ_ONLY | PROJECT };

/* Each gives a rule for every one of its patterns, which are separated by commas. A pattern that
 * ends in " ..." gives two rules: one with any arguments, and one with none. */
static const struct group {
	unsigned sets;
	const char *comment, *start, *patterns;
	const char *leads; /* optional: each pattern is given once after each of these */
} groups[] = {
	{ BOTH, "Files that hold keys, but not .env.example, .sample, .template or .dist.",
	  "deny *",
	  .patterns = "*.env,*/.env.[!dest]*,*/.env.d[!i]*,*/.env.e[!x]*,*/.env.s[!a]*,*/"
		      ".env.t[!e]*,*/.env.te[!m]*,"
		      "*/.envrc,*.pem,*[!/].key,*.p12,*.pfx,*.jks,*.keystore,*.tfstate,*/id_rsa*,"
		      "*/id_dsa*,*/id_ecdsa*,*/id_ed25519*,*/.ssh/,*/.gnupg/,*/.aws/,*/.azure/,*/"
		      ".kube/,*/.netrc,"
		      "*/.pgpass,*/.pypirc,*/.git-credentials,*/.vault-token,*/credentials.json,~/"
		      ".npmrc,"
		      "~/.docker/config.json,~/.cargo/credentials*,~/.config/gh/,~/.config/gcloud/,"
		      "~/.config/pi-toolkit/keys,~/.config/pi-toolkit/mcp.json,~/.local/state/"
		      "pi-toolkit/tokens*,"
		      "~/.pi/agent/auth.json,~/.pi/agent/models.json,~/.pi/agent/mcp.json,"
		      "~/.password-store/,~/.*_history,/etc/shadow*,/proc/*/environ" },
	{ BOTH, "Reading and searching. A sub-agent has these rules too.", "allow",
	  .patterns = "read,grep,find,ls,subagent" },
	{ READ_ONLY, "No changes, by a tool or by a command.", "deny write", .patterns = "*" },
	{ READ_ONLY, NULL, "deny edit", .patterns = "*" },
	{ PROJECT, "Changes inside the project, but not to what git or an agent will run.",
	  "ask write", .patterns = "./**/.git/,./**/.pi/" },
	{ PROJECT, NULL, "ask edit", .patterns = "./**/.git/,./**/.pi/" },
	{ PROJECT, NULL, "allow write", .patterns = "./" },
	{ PROJECT, NULL, "allow edit", .patterns = "./" },
	{ PROJECT, "This also covers the files that cp, mv, tee, sed -i and the like change.",
	  "ask write", .patterns = "*" },
	{ BOTH, "The options with which a command that reads can write, or run another.",
	  "ask bash",
	  .patterns = "find *-delete*,find *-fprint*,find *-fls*,rg --pre*,rg * --pre*,sort "
		      "*--compress*,fd *-[xX] *,"
		      "fd *--exec*,awk *system*,awk *getline*,awk *print*[>|]*,awk -[fi]*,awk "
		      "*ENVIRON*,jq *env*,jq *ENV*,"
		      "sed -f*,sed [ewW] *,sed *[0-9$/;{}][ewW] [!-]*,sed *[/|#]e,sed *[/|#]g[ew] "
		      "*,git diff *--output*,"
		      "git log *--output*,git show *--output*,git grep *-O*,git grep *--open*,date "
		      "-s*,date --set*" },
	{ BOTH, "Commands that only read.", "allow bash",
	  .patterns = "cd ./*,pwd ...,ls ...,tree ...,cat ...,head ...,tail ...,nl ...,tac ...,wc "
		      "...,file *,stat *,du ...,"
		      "df ...,grep *,egrep *,fgrep *,rg *,find ...,fd ...,sed *,awk *,jq *,cut "
		      "*,tr *,sort ...,uniq ...,"
		      "column ...,paste *,comm *,diff *,cmp *,od ...,xxd ...,hexdump ...,strings "
		      "*,nm *,objdump *,readelf *,"
		      "md5sum ...,sha1sum ...,sha256sum ...,basename *,dirname *,realpath "
		      "*,readlink *,echo ...,printf *,"
		      "seq *,true,false,:,test *,\\[ *,sleep *,which *,type *,command -v "
		      "*,whoami,id ...,uname ...,"
		      "hostname,date,date +*,date -u*,nproc,free ...,uptime,ps ...,pgrep *,lsof "
		      "*,cloc *,tokei ...,"
		      "set -e,set -x,set -eu,set -o pipefail,set -eo pipefail,set -euo pipefail" },
	{ BOTH, NULL, "allow bash",
	  .patterns = "git status ...,git diff ...,git log ...,git show ...,git blame *,git grep "
		      "*,git ls-files ...,"
		      "git ls-tree *,git rev-parse *,git rev-list *,git describe ...,git shortlog "
		      "...,git cat-file *,"
		      "git merge-base *,git check-ignore *,git show-ref ...,git reflog,git reflog "
		      "-*,git reflog show ...,"
		      "git stash list ...,git stash show ...,git worktree list,git submodule "
		      "status,git remote,"
		      "git remote -v,git remote get-url *,git tag,git tag -l ...,git tag --list "
		      "...,git branch,"
		      "git branch -[avr],git branch -[av][av],git branch --show-current,git branch "
		      "--list ...,"
		      "git branch --contains *,git config --get *,git config user.name,git config "
		      "user.email" },
	{ BOTH, "Versions, and what is installed.", "allow bash",
	  .patterns = "git --version,python --version,python3 --version,python -V,python3 -V,node "
		      "--version,node -v,"
		      "npm --version,npm -v,cargo --version,rustc --version,go version,java "
		      "-version,gcc --version,"
		      "make --version,ruby -v,pip list ...,pip show *,pip freeze,pip3 list "
		      "...,pip3 show *,npm ls ...,"
		      "npm list ...,go env,go env GO*" },
	{ PROJECT, "Commands that edit. The rules for write decide where.", "allow bash",
	  .patterns = "mkdir *,rmdir *,touch *,cp *,mv *,tee *,chmod +x *,chmod u+x *,chmod 755 "
		      "*,chmod 644 *" },
	{ PROJECT, "Git's local subcommands that lose nothing.", "ask bash",
	  .patterns = "git switch -[fC]*,git switch *--force*,git switch *--discard*,git switch * "
		      "-f,git mv -f*,"
		      "git mv --force*,git checkout -b * -f*,git checkout -b * --force*,git branch "
		      "* -[dDfmMC]*,"
		      "git branch * --[dfm][eo][lrv]*,git tag * -[df]*,git tag * --[df][eo]*,git "
		      "restore *--worktree*,"
		      "git restore *-W*,git merge --abort*,git cherry-pick --[as]*,git revert "
		      "--[as]*,git reset *--hard*,"
		      "git reset *--merge*,git fetch *[:+]*,git fetch *--upload*" },
	{ PROJECT, NULL, "allow bash",
	  .patterns = "git init,git add *,git commit ...,git mv *,git rm --cached *,git rm -r "
		      "--cached *,git switch *,"
		      "git checkout -b *,git checkout main,git checkout master,git branch "
		      "[!-]*,git branch -d *,"
		      "git tag [!-]*,git tag -a *,git stash,git stash -u,git stash push ...,git "
		      "stash pop ...,"
		      "git stash apply ...,git restore --staged *,git reset,git reset HEAD ...,git "
		      "reset --soft *,"
		      "git merge *,git cherry-pick *,git revert *,git apply --check *,git "
		      "fetch,git fetch origin" },
	{ PROJECT, "Building and testing, but not installing or publishing.", "ask bash",
	  .patterns = "make *install*,make *deploy*,make *publish*,make *release*,make *push*,make "
		      "*upload*,make *destroy*,"
		      "make -[Cf] [/~]*,make -[Cf] ..*,make *--eval*,cmake *install*,cmake "
		      "-[EP]*,ninja *install*,"
		      "mvn *deploy*,mvn *release*,mvn *exec:*,./mvnw *deploy*,gradle "
		      "*publish*,./gradlew *publish*" },
	{ PROJECT, NULL, "allow bash",
	  .patterns = "make ...,cmake *,ctest ...,ninja ...,meson setup *,meson compile ...,meson "
		      "test ...,./configure ...,"
		      "cc *,gcc *,g++ *,clang *,clang++ *,clang-format *,clang-tidy *,shellcheck "
		      "*,bash -n *,"
		      "cargo build ...,cargo check ...,cargo test ...,cargo clippy ...,cargo fmt "
		      "...,cargo run ...,"
		      "cargo doc ...,cargo bench ...,cargo tree ...,cargo nextest *,cargo metadata "
		      "...,rustc *,rustfmt *,"
		      "RUST_BACKTRACE=* cargo test ...,go build ...,go test ...,go vet ...,go fmt "
		      "...,go run .*,go list ...,"
		      "go doc *,go mod tidy,go mod download,go generate ...,gofmt *,golangci-lint "
		      "run ...,"
		      "mvn *,./mvnw *,gradle *,./gradlew *,javac *,dotnet build ...,dotnet test "
		      "...,dotnet restore ...,"
		      "swift build ...,swift test ...,mix test ...,mix compile ...,zig build "
		      "...,rspec ...,rubocop ...,"
		      "bundle exec rspec ...,bundle exec rubocop ...,bundle exec rake test "
		      "...,phpunit ...,"
		      "vendor/bin/phpunit ...,php -l *,source .venv/bin/activate,source "
		      "venv/bin/activate,"
		      ". .venv/bin/activate,. venv/bin/activate,python3 -m venv .venv,python -m "
		      "venv .venv,uv sync,"
		      "npm ci,npm install,pnpm install,yarn install,yarn,bun install,node --test "
		      "...,node --check *,"
		      "deno test ...,python manage.py test ...,python test*.py ...,python3 "
		      "test*.py ..." },
	{ PROJECT, NULL, "allow bash",
	  .patterns = "pytest ...,unittest ...,py_compile *,mypy ...,pyright ...,ruff *,black "
		      "*,isort *,flake8 ...,"
		      "pylint *,coverage *,tox ...",
	  .leads = "python -m ,python3 -m ,.venv/bin/python -m ,.venv/bin/,uv run ,poetry run ," },
	{ PROJECT, NULL, "allow bash",
	  .patterns =
		  "tsc ...,jest ...,vitest ...,mocha ...,eslint *,prettier *,playwright test ...",
	  .leads = "npx ,pnpm exec ,node_modules/.bin/,./node_modules/.bin/," },
	{ PROJECT, NULL, "allow bash",
	  .patterns = "test*,build*,lint*,typecheck*,type-check*,check*,format*",
	  .leads = "npm ,npm run ,CI=* npm ,CI=* npm run ,pnpm ,pnpm run ,yarn ,bun ,bun run " },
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
		struct span leads = span_of(group->leads ? group->leads : ""), lead;

		if (group->comment && group->sets & set)
			buf_printf(text, "\n# %s\n", group->comment);
		while (group->sets & set && next_item(&leads, &lead))
			add_rules(text, group, lead);
	}
	return true;
}
