package policy

import (
	"slices"
	"strings"
	"testing"
)

func executorRules() Rules {
	return Rules{
		Writes: true,
		Runs:   true,
		Allow: []string{
			"make *",
			"go test *",
			"go list *",
			"scripts/*",
			"sudo apt install *",
			"APP=* rake *",
			"uv run *",
			"fetch https://*.docs.test/*",
			"read /opt/sdk/*",
			"tool db/get_*",
		},
		Deny:      []string{"git push *", "rm -rf *", "npm publish", "read .env", "edit gen/*", "fetch https://evil.test/*"},
		Checks:    []string{"cd web && npm test", `test -z "$(gofmt -l .)"`, "n=$((n+1)); lint $n"},
		Commands:  []string{"npm install *"},
		Programs:  []string{"cargo"},
		Forbidden: []string{"docker"},
	}
}

// inWorkspace gives a request the workspace and the temporary folder that these tests use.
func inWorkspace(r Request) Request {
	r.Root = "/ws/a"
	r.Temp = "/scratch/a"
	return r
}

func command(text string) Request { return inWorkspace(Request{Action: Execute, Command: text}) }

// Each line is one command. ⏎ stands for a line break within a command.
const (
	allowedCommands = `make
make build test
/usr/bin/make build
CI=1 make build
APP=$x rake db
go test $(go list ./...)
go test ./... 2>&1 | tail -n 20
go test ./... >out.txt 2>/dev/null
make > "$TMPDIR/log"
cd sub && make > ../log
bash -lc 'make build && ls'
timeout 30 make build
env NO_COLOR=1 nice -n 5 make
time make
sudo apt install jq
uv run pytest -x
scripts/build
npm install left-pad
cargo build --release
cd web && npm test
npm test
CI=1 npm test | tail
gofmt -l .
bash -c 'test -z "$(gofmt -l .)"'
n=$((n+1)); lint $n
bash -lc 'n=$((n+1)); lint $n'
ls -la; pwd; echo "DIR=$PWD=" $?
cat a.go /ws/a/b.go src/*.go 'odd name'
wc -l *.go
grep -rn --include=*.go '/api/v1' .
grep -A 3 -e /api a.go
rg -n "/users" -g '*.ts' src
find . -name '*.go' -type f | sort | uniq -c | head -5
sed -n '1,20p;/^func/p' a.go
sed -E 's/[a-z]+/x/g' a.go
awk -F: 'NR>1 {print $1}' a.txt
cut -d / -f 1 a.txt
git status --short && git diff HEAD~1..HEAD -- a.go && git --no-pager log --oneline -5
git -C sub show HEAD@{1}:a.go
git branch --show-current; git stash list; git tag -l 'v*'
git log --grep push
[ -f go.mod ] && echo yes || echo no
[[ -d src && $? -eq 0 ]]
for f in src/*.go a.go; do wc -l "$f"; done
if test -f a; then cat a; else echo none; fi
ls | while IFS= read -r line; do echo "$line"; done
diff <(sort a) <(sort b)
set -euo pipefail; out=$(make); echo "$out"
cat > a.txt <<'END'⏎$(git push)⏎END
echo 'git push'
command -v go && go version && node --version
jq -r .name < package.json`

	askedCommands = `./deploy
make build; touch sneaky
make $(touch x)
make <(touch x)
make ${x:-$(touch x)}
x=$(touch y) make
cat <<END⏎$(touch x)⏎END
case $(touch x) in a) ls;; esac
mkdir a
rm a
makefoo
./make build
./ls
./bash -c ls
scripts/../x
sudo make
sudo apt remove jq
PATH=. make
LD_PRELOAD=x.so ls
GIT_EXTERNAL_DIFF=x git diff
env PATH=. make
env -u MUSTER_SLOT make
PATH=. timeout 5 make
BASH_ENV=x bash -c ls
PATH=.; ls
export PATH=.; ls
read PATH; ls
for PATH in .; do ls; done
printf -v PATH .
printf %n PATH
echo ${PATH:=.}
$cmd
make; "$(echo ls)"
l? a
git $x
git pus?
git {push,origin}
git $'\x70ush'
git -c alias.p=push p
uv run $x
echo ls | sh
bash -c "$x"
eval "$x"
make "unterminated
ls() { make; }
x='a[$(touch y)]'; echo $((x))
[[ x -eq 1 ]]
test -v 'a[$(touch y)]'
n=evil; lint $n
ls | xargs cat
xargs touch
cat /etc/passwd
cat ../b/x
cat /ws/ab
cat ~/.ssh/config
cat "$HOME/x"
cat $f
cat .*/x
cat < /etc/passwd
echo /etc/*
cd .. && ls
cd; ls
cd sub; echo x > ../y
for d in a b; do cd sub; done
for f in a /etc/passwd; do cat "$f"; done
for f in a; do f=/etc/passwd; cat "$f"; done
make > $out
grep foo /etc/passwd
grep -f/etc/passwd a
grep -efoo /etc/passwd
grep foo -- -e /etc/passwd
rg --files /etc
rg --pre ./x foo
rg foo *
sort -uo out a
sort --out=x a
uniq a b
find . -delete
find . -fprint x
find . -name -exec -delete
find . -name -ok ls -delete \;
find / -name x
find . -exec touch {} \;
sed -i s/a/b/ a
sed -n 'w out' a
sed 's/a/b/e' a
sed 's/[/]/g;s/w /x/' a
sed -e p -e 'w x' a
awk 'BEGIN{system("x")}'
awk '{print > "x"}' a
git diff --output=x
git grep -GOtouch foo
git -c core.pager=x log
git -C /etc status
git branch new
git branch -D old
git tag v1
git stash
git stash push
git commit -m push
git remote add a b
go env -w A=b
date -s now`

	deniedCommands = `git push
git push origin trunk
make && git push
echo $(git push)
(cd x; git push) &
while true; do git push; done
f() { git push; }
/usr/bin/git push
./bin/git push
GIT push
g''it "pu"sh
\git pu\sh
git \⏎ push
git -C x push
git -c a=b --no-pager push
bash -lc 'git push'
sh -euo pipefail -c "sh -c 'git push'"
env -i A=b git push
A=b git push
timeout -s KILL 5 git push
sudo -u root nohup git push
echo origin | xargs -n1 git push
find . -exec git push \;
eval git push
trap 'git push' EXIT
command git push
uv run git push
for c in push; do git $c; done
git push⏎"unterminated
rm -fr x
rm -r x -f
npm --prefix web publish --tag next
docker ps
cat .env
echo x > gen/a.go
echo x > /etc/x
echo x >> ../b/x
echo x &> ~/.profile
echo x >& /etc/x
cd /etc && echo x > y
bash -c 'make > /etc/x'`
)

func splitCommands(list string) []string {
	all := strings.Split(list, "\n")
	for i := range all {
		all[i] = strings.ReplaceAll(all[i], "⏎", "\n")
	}
	return all
}

func TestCommands(t *testing.T) {
	for want, list := range map[Verdict]string{Allow: allowedCommands, Ask: askedCommands, Deny: deniedCommands} {
		for _, text := range splitCommands(list) {
			if got := Decide(executorRules(), command(text)); got.Verdict != want || got.Reason == "" {
				t.Errorf("%s: %v, want %s", text, got, want)
			}
		}
	}
}

func TestPrecedenceOfRules(t *testing.T) {
	with := func(change func(*Rules)) Rules {
		r := executorRules()
		change(&r)
		return r
	}
	var (
		writer         = executorRules()
		allowByDefault = with(func(r *Rules) { r.Default = Allow })
		denyByDefault  = with(func(r *Rules) { r.Default = Deny })
		reviewer       = with(func(r *Rules) {
			r.Writes = false
			r.Default = Allow
		})
		planner = with(func(r *Rules) {
			r.Writes = false
			r.Runs = false
			r.Default = Allow
		})
		file  = func(a Action, paths ...string) Request { return Request{Action: a, Paths: paths} }
		fetch = func(url string) Request { return Request{Action: Fetch, URL: url} }
	)
	for i, c := range []struct {
		rules Rules
		req   Request
		want  Verdict
	}{
		{Rules{Deny: []string{"*"}}, Request{Action: Own}, Allow},
		{writer, file(Edit, "/ws/a/x", "/scratch/a/y"), Allow},
		{allowByDefault, file(Edit, "/ws/a/x", "/ws/ab"), Deny},
		{allowByDefault, file(Edit, "/ws/a/../b"), Deny},
		{writer, file(Edit, "/ws/a/gen/x/y.go"), Deny},
		{writer, file(Edit), Ask},
		{reviewer, file(Edit, "/ws/a/x"), Deny},
		{reviewer, command("make > log"), Deny},
		{reviewer, command("make >/dev/null 2>&1"), Allow},
		{planner, command("ls"), Deny},
		{planner, fetch("https://go.docs.test/"), Deny},
		{planner, file(Read, "/ws/a/x"), Allow},
		{planner, file(Read, "/ws/a/.env"), Deny},
		{writer, file(Read, "/etc/passwd"), Ask},
		{writer, file(Read, "/opt/sdk/a/b.h"), Allow},
		{writer, fetch("https://Go.docs.test"), Allow},
		{writer, fetch("https://other.test/.docs.test/"), Ask},
		{writer, fetch("https://go.docs.test@other.test/"), Ask},
		{allowByDefault, fetch("https://me@EVIL.test:443/x"), Deny},
		{writer, Request{Action: Other, Tool: "db/get_row"}, Allow},
		{writer, Request{Action: Other, Tool: "db/drop"}, Ask},
		{writer, Request{Action: Execute, Command: "make", Dir: "/elsewhere"}, Ask},
		{writer, Request{Action: Execute, Command: "cat ../x", Dir: "/ws/a/sub"}, Allow},
		{writer, command(" "), Ask},
		{Rules{Runs: true}, command("find src -exec grep -l foo {} +"), Allow},
		{writer, command("find . -exec cat {} +"), Ask}, // This could read .env.
		{Rules{Runs: true, Allow: []string{"cat ../*"}}, command("cat ../x"), Allow},
		{Rules{Runs: true, Allow: []string{"cat ../*"}}, command("cat ../../x"), Ask},
		{Rules{Runs: true}, command("wc -l *; du -sh *; sha256sum *; jq . *.json"), Allow},
		{denyByDefault, command("./deploy"), Deny},
		{denyByDefault, command("ls"), Allow},
		{allowByDefault, command("./deploy $x"), Allow},
		{allowByDefault, command("$x push"), Deny}, // This could be git push.
		{allowByDefault, command("echo 'git push' | sh"), Deny},
		{Rules{Runs: true, Default: Allow}, command("$x push"), Allow}, // These rules deny nothing.
		{Rules{Runs: true, Checks: []string{"git push"}, Deny: []string{"git push *"}}, command("git push"), Deny},
		{Rules{Runs: true, Allow: []string{"timeout *", "xargs *", "env *", "bash *", "sudo *"}},
			command("timeout 5 sudo bash -c 'touch x'"), Ask},
		{Rules{Runs: true, Allow: []string{"git *"}, Deny: []string{"git push *"}},
			command("git $(echo push)"), Ask},
	} {
		if got := Decide(c.rules, inWorkspace(c.req)); got.Verdict != c.want {
			t.Errorf("case %d, %s: %v, want %s", i, c.req, got, c.want)
		}
	}
}

func TestSuggest(t *testing.T) {
	for req, want := range map[*Request]string{
		new(command("go get example.com/x@v1")):                                 "go get *",
		new(command("./deploy")):                                                "./deploy",
		new(command("make; touch a; touch b | ./x -v")):                         "touch *, ./x *",
		new(command("bash -lc 'timeout 5 npm run build -- -w'")):                "npm run build *",
		new(command("python3 -m pytest -x")):                                    "python3 -m pytest *",
		new(command("python3 -c 'print(1)'")):                                   "python3 -c 'print(1)'",
		new(command("git -C sub commit -m x")):                                  "git -C sub commit *",
		new(command("rm build/*.o")):                                            "rm build/*.o",
		new(command("sudo systemctl restart web")):                              "sudo systemctl restart *",
		new(command("DB=test make")):                                            "DB=test make",
		new(command("$x")):                                                      "",
		new(command("git push; ./deploy")):                                      "",
		new(inWorkspace(Request{Action: Fetch, URL: "https://Host/a?b=c&d"})):   "fetch https://host/*",
		new(inWorkspace(Request{Action: Read, Paths: []string{"/home/u/.rc"}})): "read /home/u/.rc",
		new(inWorkspace(Request{Action: Other, Tool: "db/drop"})):               "tool db/drop",
	} {
		if got := strings.Join(Suggest(executorRules(), *req), ", "); got != want {
			t.Errorf("%s: %q, want %q", req, got, want)
		}
	}
}

func TestDenied(t *testing.T) {
	deny := []string{"curl", "git push --force *"}
	for text, want := range map[string]string{
		"make && sh -c 'curl x'":  "curl",
		"git push origin --force": "git push --force *",
		"git push origin":         "",
		"$RUNNER test":            "",
	} {
		if got, denied := Denied(deny, text); got != want || denied != (want != "") {
			t.Errorf("%s: %q, %v; want %q", text, got, denied, want)
		}
	}
}

func TestValidPattern(t *testing.T) {
	for _, good := range []string{"*", " go test *\r\n", "export A=*", "rm -rf $HOME", "fetch 'https://a/?b&c'"} {
		if err := ValidPattern(good); err != nil {
			t.Error(err)
		}
	}
	tooLong := strings.Repeat("a ", longestPattern)
	for _, bad := range []string{"", " ", "a && b", "curl * | sh", "a > b", "a; b", "a\nb", "echo 'x", tooLong} {
		if ValidPattern(bad) == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestRequestString(t *testing.T) {
	for want, req := range map[string]Request{
		"make":                {Action: Execute, Command: "make"},
		"edit a/b.go, /etc/x": {Action: Edit, Paths: []string{"/ws/a/a/b.go", "/etc/x"}},
		"fetch https://a":     {Action: Fetch, URL: "https://a"},
		"db/drop":             {Action: Other, Tool: "db/drop"},
	} {
		if got := inWorkspace(req).String(); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func FuzzCommand(f *testing.F) {
	for _, text := range splitCommands(allowedCommands + "\n" + askedCommands + "\n" + deniedCommands) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// verdict decides on a command, with more patterns added to the allowed ones.
		verdict := func(text string, more ...string) Verdict {
			rules := executorRules()
			rules.Allow = slices.Concat(rules.Allow, more)
			return Decide(rules, command(text)).Verdict
		}
		suggested := Suggest(executorRules(), command(text))
		for _, pattern := range suggested {
			if err := ValidPattern(pattern); err != nil {
				t.Errorf("suggested an invalid pattern: %v", err)
			}
		}
		withAllAllowed := verdict(text, "*")
		if withAllAllowed == Allow && len(suggested) < maxSuggestions && verdict(text, suggested...) != Allow {
			t.Errorf("a pattern can allow it, but %q do not", suggested)
		}
		if _, denied := Denied(executorRules().Deny, text); denied && withAllAllowed != Deny {
			t.Errorf("denied as a check, yet %s as a request", withAllAllowed)
		}
		if got := verdict("git push\n:\n"+text, "*"); got != Deny {
			t.Errorf("it turns a denied command before it into %s", got)
		}
		if verdict("touch x\n:\n"+text) == Allow {
			t.Error("it allows a command before it that no rule does")
		}
		// Any text may be typed as a pattern, too.
		Decide(Rules{Runs: true, Allow: []string{text}, Deny: []string{text}}, command("git -C x push -f"))
	})
}

func BenchmarkDecide(b *testing.B) {
	rules := executorRules()
	req := command("bash -lc 'cd sub && go test ./... 2>&1 | tail -n 20'")
	for b.Loop() {
		Decide(rules, req)
	}
}

func TestAPlannerThatReadsByShellRunsOnlyWhatReads(t *testing.T) {
	for text, want := range map[string]Verdict{
		"bash -lc 'rg --files | head; sed -n 1,80p go.mod 2>/dev/null'": Allow,
		"nl -ba main.go && git log -3":                                  Allow,
		"make":                                                          Deny,
		"cat a > b":                                                     Deny,
		"cat $(curl example.test)":                                      Deny,
		"cat /etc/passwd":                                               Deny,
	} {
		request := command(text)
		request.ReadsByShell = true
		if got := Decide(Rules{Allow: []string{"make"}}, request); got.Verdict != want {
			t.Errorf("%s: %+v, want %s", text, got, want)
		}
	}
}

func TestTheReasonForASetupCommandNamesSetup(t *testing.T) {
	got := Decide(Rules{Runs: true, Checks: []string{"npm ci"}}, command("npm ci"))
	if got.Verdict != Allow || !strings.Contains(got.Reason, "setup") {
		t.Errorf("got %+v, want it allowed for a reason that covers setup", got)
	}
}
