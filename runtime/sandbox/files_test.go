package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/proc"
)

func TestTheUsersFilesSurvive(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		files := []string{"Documents/thesis", "src/other/main.go", "go/bin/tool", ".local/bin/tool", ".gitconfig",
			".cache/go-build/entry", ".cargo/registry/crate", "state/2/work/file", "src/app/file"}
		for _, name := range files {
			f.write(name, "mine")
		}
		f.run(`for f in ` + strings.Join(files, " ") + ` .zshrc; do
			for home in "$HOME" "$REAL"; do echo x >"$home/$f"; rm -f "$home/$f"; done; done; rm -rf "$REAL/Documents"`)
		for _, name := range files {
			if f.read(name) != "mine" {
				t.Errorf("%s holds %q, want \"mine\"", name, f.read(name))
			}
		}
		if exists(f.home + "/.zshrc") {
			t.Error("a start-up file was created")
		}
	})
}

func TestTheUsersSecretsAreHidden(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		files := []string{".aws/credentials", ".ssh/id_ed25519", ".bash_history", ".cache/mozilla/cookies",
			".claude/.credentials.json", "src/other/.env", "src/app/.env", "state/2/work/notes", ".cargo/credentials.toml",
			".netrc", ".fly/config.yml"}
		for _, name := range files {
			f.write(name, secret)
		}
		f.write(".fly/bin/fly", "")
		f.write(".cargo/bin/cargo", "")
		f.write(".npmrc", "fund=false\n//npm.example.com/:_authToken="+secret+"\n")
		f.write(".gitconfig", "[user]\nname = Ada\n[url \"https://me:"+secret+"@example.com\"]\ninsteadOf = x\n")
		f.setenv("PATH=/usr/bin:/bin:"+f.home+":"+f.home+"/.fly/bin:"+f.home+"/.cargo/bin", "GITHUB_TOKEN="+secret)
		printed, _ := f.run(`env; cat /proc/*/environ; for f in .npmrc .gitconfig ` + strings.Join(files, " ") +
			`; do cat "$HOME/$f" "$REAL/$f"; done`)
		if strings.Contains(printed, secret) || !strings.Contains(printed, "fund=false") {
			t.Errorf("want the line fund=false of .npmrc and no secret, got:\n%s", printed)
		}
	})
}

func TestSecretsBesideWhatIsShownAreHidden(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		f.write("src/app/package.json", `{"dependencies": {"lib": "file:../lib"}}`)
		f.track()
		for _, project := range []string{"src/lib", "src/scripts", "src/modules"} {
			f.write(project+"/package.json", "shown")
			f.write(project+"/.env.local", secret)
			f.write(project+"/.npmrc", "_authToken="+secret)
			f.write(project+"/.git/config", "[remote \"origin\"]\nurl = https://me:"+secret+"@example.com/a\n")
		}
		f.write(".m2/settings.xml", "<id>shown</id>\n<password>\n"+secret+"\n</password>\n")
		f.write(".gradle/gradle.properties", "name=shown\nsigningKey="+secret+"\ngpr.key="+secret+"\n")
		f.write(".config/mise/config.toml", "[env]\nNAME = 'shown'\nDB_PASS = '"+secret+"'\n")
		f.setenv("PATH=/usr/bin:/bin:"+f.home+"/src/scripts", "PYTHONPATH="+f.home+"/src/modules")
		printed, _ := f.run(`for p in lib scripts modules; do cd "$REAL/src/$p"; cat * .env.local .npmrc .git/config; done
			cd; cat .m2/settings.xml .gradle/gradle.properties .config/mise/config.toml`)
		// The word "shown" is in the three package.json files and the three settings files.
		if strings.Contains(printed, secret) || strings.Count(printed, "shown") != 6 {
			t.Errorf("want the word \"shown\" 6 times and no secret, got:\n%s", printed)
		}
	})
}

func TestSecretsDeepInASiblingAreHidden(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		f.write("src/app/go.mod", "replace example.com/lib => ../lib\n")
		f.track()
		f.write("src/lib/go.mod", "shown\n")
		f.write("src/lib/testdata/login.yaml", "password: shown\n")
		must(t, os.Chmod(f.home+"/src/lib/testdata/login.yaml", 0o600))
		f.trackIn(f.home + "/src/lib")
		f.write("src/lib/dist/index.js", "shown\n")
		for _, name := range []string{"a/b/c/.env.production", "deploy/.ssh/key", "config/local.yaml", ".git/stash"} {
			f.write("src/lib/"+name, "password: "+secret)
			must(t, os.Chmod(f.home+"/src/lib/"+name, 0o600))
		}
		printed, _ := f.run(`find ../lib/ -type f -exec cat {} + 2>/dev/null`)
		// The word "shown" is in go.mod, in the tracked login.yaml and in index.js.
		if strings.Contains(printed, secret) || strings.Count(printed, "shown") != 3 {
			t.Errorf("want the word \"shown\" 3 times and no secret, got:\n%s", printed)
		}
	})
}

func TestOnlyAnInstallSeesARegistrysToken(t *testing.T) {
	forEachMechanism(t, confining, func(_ *testing.T, f *fixture) {
		f.write(".npmrc", "registry=https://npm.example.com/\n_authToken=a\n//b/:_authToken=${COMPANY_TOKEN}\n")
		f.write(".netrc", "machine npm.example.com login me password d\nmachine other.example.com password e\n")
		f.setenv("COMPANY_TOKEN=b", "NPM_TOKEN=c", "GITHUB_TOKEN="+secret)
		// The script prints the number of tokens in .npmrc, the three variables, and .netrc. Without tokens, it prints "0".
		script := `echo $(grep -c _authToken ~/.npmrc) $COMPANY_TOKEN $NPM_TOKEN $GITHUB_TOKEN $(cat ~/.netrc 2>/dev/null)`
		const withTokens = "2 b c machine npm.example.com login me password d"
		f.request.Kind = Setup // Setup counts as the install if the repository has no install command.
		f.request.UsersCode = true
		f.wantOutput(script, withTokens)
		f.request.Install = "npm ci"
		f.wantOutput(script, "0")
		f.request.Kind = Install
		f.wantOutput(script, withTokens)
		f.request.Kind = Agent
		f.wantOutput(script, "0")
	})
}

func TestOrdinaryWorkIsAllowed(t *testing.T) {
	forEachMechanism(t, confining, func(_ *testing.T, f *fixture) {
		f.write("dotfiles/git", "[include]\npath = ~/.identity\n[commit]\ngpgsign = true\n")
		f.write(".identity", "[user]\nname = Ada\nemail = ada@example.com\n")
		must(f, os.Symlink("dotfiles/git", f.home+"/.gitconfig"))
		f.write("tools/greet/lib/text", "hello")
		f.write("tools/greet/bin/greet", `#!/bin/sh`+"\n"+`cat "$(dirname "$(readlink -f "$0")")/../lib/text"`)
		must(f, os.Mkdir(f.home+"/bin", 0o755))
		must(f, os.Symlink("../tools/greet/bin/greet", f.home+"/bin/greet"))
		f.setenv("PATH="+f.home+"/bin:"+os.Getenv("PATH"), "XDG_CACHE_HOME="+filepath.Dir(f.home)+"/cache")
		// The loop fails if the script has inherited one of the file descriptors 3 to 9.
		f.wantOutput(`set -e; mkdir -p a b "$XDG_CACHE_HOME/tool" ~/.config/tool; echo x >a/f; ln a/f b/g; mv a/f b/
			echo x >"$(mktemp)"; echo x >/dev/null; printf '' >/dev/tty; printf '' >/dev/stderr; tty <&2 >/dev/null
			for n in 3 4 5 6 7 8 9; do (: <&$n) 2>/dev/null && exit 1; done
			git init -q .; git add -A; git commit -qm Work; echo $(git log --format=%an) $(greet) $(id -u)`,
			fmt.Sprint("Ada hello ", os.Getuid()))
	})
}

func TestSettingsOpenPaths(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		f.write("data/set", "numbers")
		f.write("out/muster.yaml", "settings")
		f.request.Protected = []string{f.home + "/out/muster.yaml"}
		f.request.Settings.Read = append(f.request.Settings.Read, "~/data", "~/state", "~/state/2/work")
		f.request.Settings.Write = []string{"../../out", "~/new/folder"}
		f.write("state/2/work/notes", secret)
		f.wantOutput(`cat ~/data/set | tee "$REAL/out/copy" >~/new/folder/copy`, "")
		// The state folder is private, so it stays hidden although the settings list it.
		f.wantFailure("echo x >~/data/set", `cat "$REAL/state/2/work/notes"`)
		if f.read("out/copy") != "numbers" || f.read("new/folder/copy") != "numbers" {
			t.Error("a file was not written")
		}
		if f.support.hasMounts() {
			f.wantFailure("echo x >~/out/muster.yaml", "rm ~/out/muster.yaml")
		}
		f.request.Isolated = true
		f.run(`echo x >"$REAL/out/copy"`)
		if f.read("out/copy") != "numbers" {
			t.Error("an isolated process could write")
		}
	})
}

func TestProcessesAndSocketsAreOutOfReach(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		listener, err := net.Listen("unix", f.home+"/service.sock")
		must(t, err)
		defer listener.Close()
		f.wantFailure(`"$SELF" dial "$REAL/service.sock"`, `ln -s "$REAL/service.sock" link; "$SELF" dial link`)
		f.wantFailure(signalTestScript())
		f.request.Settings.Read = append(f.request.Settings.Read, "~/service.sock")
		f.wantOutput(`"$SELF" dial "$REAL/service.sock"`, "")
		f.request.Isolated = true
		f.wantFailure(`"$SELF" dial "$REAL/service.sock"`)
	})
}

func TestCachesAndToolchainsAreSharedButTheUsersCopiesNeverChange(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	if !f.support.Overlay {
		t.Skip("there are no overlays here")
	}
	f.write("elsewhere/cache/go-build/entry", "cached")
	must(t, os.Symlink("elsewhere/cache", f.home+"/.cache"))
	f.write(".pyenv/python", "old")
	f.wantOutput(`cat ~/.cache/go-build/entry; echo new | tee ~/.cache/go-build/entry ~/.pyenv/python >~/note`, "cached")
	f.Release()
	f.wantOutput(`cat ~/.cache/go-build/entry ~/.pyenv/python ~/note`, "new\nnew\nnew")
	// A reset keeps what was written to the cache, but not what was written to the toolchain or the home.
	must(t, f.Reset())
	f.wantOutput(`cat ~/.cache/go-build/entry ~/.pyenv/python; test ! -e ~/note`, "new\nold")
	if f.read(".cache/go-build/entry") != "cached" || f.read(".pyenv/python") != "old" {
		t.Error("the user's files were changed")
	}
}

func TestWorkspacesStartFromAnInstall(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	if !f.support.Overlay {
		t.Skip("there are no overlays here")
	}
	f.write("go/pkg/mod/old", "old ")
	f.wantOutput(`printf 'module ' >~/go/pkg/mod/new; printf 'home ' >~/note`, "")
	f.Release()
	f.write("state/layer/node_modules/dep", "dep")
	installed := Installed{Layers: []string{f.home + "/state/layer"}, State: f.workspace.State}
	for _, name := range []string{"2", "3"} {
		f.Sandbox = f.newSandbox(name)
		f.SetInstalled(installed)
		f.wantOutput(`cat ~/go/pkg/mod/old ~/go/pkg/mod/new ~/note node_modules/dep; rm -r node_modules ~/note`,
			"old module home dep")
	}

	p, printed := f.start(`test ! -e late && echo started; until cat late 2>/dev/null; do sleep 0.01; done`)
	f.await(printed, "started")
	f.write("state/3/work/late", "from outside")
	f.Refresh()
	f.await(printed, "from outside")
	p.Stop()

	f.SetInstalled(Installed{Layers: []string{f.home + "/missing"}})
	policy, err := f.Policy(f.request)
	must(t, err)
	_, err = policy.Start(proc.Spec{Argv: []string{"true"}})
	if err == nil {
		t.Error("a process started without its installed files")
	}
}

func TestTheWorkspaceIsAtTheCheckoutsPath(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	f.write("src/app/.git/objects/one", "object")
	must(t, os.Symlink(f.checkout+"/.git/objects", f.home+"/state/objects"))
	f.workspace.Borrowed = []string{f.home + "/state/objects"}
	f.wantOutput(`pwd; cat file; echo; cat ~/state/objects/one`, f.checkout+"\nthe workspace's\nobject")
	f.wantFailure("echo x >~/state/objects/one")

	policy, err := f.Policy(f.request)
	must(t, err)
	for inside, outside := range map[string]string{
		f.checkout + "/a": f.workspace.Dir + "/a", "/tmp/a": f.workspace.Tmp + "/a", "/usr/bin": "/usr/bin",
	} {
		if policy.Outside(inside) != outside || policy.Inside(outside) != inside {
			t.Errorf("%s is translated to %s, and %s to %s", inside, policy.Outside(inside), outside, policy.Inside(outside))
		}
	}
}

func TestTheEnvironmentNeverPointsIntoTheCheckout(t *testing.T) {
	forEachMechanism(t, allMechanisms, func(t *testing.T, f *fixture) {
		f.write("src/app/bin/tracked", "#!/bin/sh\necho user")
		f.write("src/app/scripts/removed", "#!/bin/sh\necho user")
		f.write("src/app/go.mod", "replace example.com/lib => ../lib\nreplace example.com/keys => ../../.ssh\n")
		f.track()
		f.write("src/app/tools/ignored", "#!/bin/sh\necho ignored")
		f.write("state/1/work/bin/tracked", "#!/bin/sh\necho workspace")
		f.write("src/lib/go.mod", "sibling")
		f.write("src/lib/.env", secret)
		f.write(".ssh/id", secret)
		must(t, os.Symlink(f.checkout, f.home+"/shortcut"))
		f.setenv("PATH="+f.home+"/shortcut/bin:"+f.checkout+"/scripts:"+f.checkout+"/tools:/usr/bin:/bin",
			"FLAGS=-I"+f.checkout+"/file", "CARGO_TARGET_DIR="+f.home+"/target")
		f.wantOutput(`tracked; ignored; cat "${FLAGS#-I}"; echo; cat ../lib/go.mod; touch "$CARGO_TARGET_DIR/built"`,
			"workspace\nignored\nthe workspace's\nsibling")
		f.wantFailure("removed")
		if f.support.Files {
			f.wantFailure("grep -q "+secret+" ../lib/.env", "cat ../../.ssh/id")
		}
		if exists(f.home + "/target") {
			t.Error("the shared build folder was written")
		}
	})
}

func TestALinkOnThePathLeadsToTheWorkspace(t *testing.T) {
	forEachMechanism(t, allMechanisms, func(t *testing.T, f *fixture) {
		f.write("src/app/cli", "#!/bin/sh\necho user")
		f.track()
		f.write("state/1/work/cli", "#!/bin/sh\necho workspace")
		must(t, os.Mkdir(f.home+"/bin", 0o755))
		must(t, os.Symlink(f.checkout+"/cli", f.home+"/bin/tool"))
		f.setenv("PATH=" + f.home + "/bin:/usr/bin:/bin")
		f.wantOutput("tool", "workspace")
		f.wantOutput("tool", "workspace") // This time the workspace's link exists already.
	})
}

func TestAnEditableInstallImportsTheWorkspace(t *testing.T) {
	python := "/usr/bin/python3"
	if !exists(python) {
		t.Skip("Python is not installed")
	}
	forEachMechanism(t, allMechanisms, func(t *testing.T, f *fixture) {
		venv := f.checkout + "/.venv"
		if err := exec.Command(python, "-m", "venv", "--without-pip", venv).Run(); err != nil {
			t.Skip(err)
		}
		site := strings.TrimPrefix(sitePackages(venv)[0], f.home)
		f.write(site+"/shop.pth", f.checkout+"/src\n")
		f.write(site+"/dependency.py", "name = 'dependency'")
		f.write("src/app/src/shop.py", "name = 'user'")
		f.write("state/1/work/src/shop.py", "name = 'workspace'")
		f.setenv("VIRTUAL_ENV="+venv, "PATH="+venv+"/bin:/usr/bin:/bin")
		f.wantOutput(`python -c 'import shop, dependency; print(shop.name, dependency.name)'`, "workspace dependency")
		f.run(`python -c 'import site; open(site.getsitepackages()[0] + "/shop.pth", "w")'`)
		if f.read(site+"/shop.pth") == "" {
			t.Error("the user's environment was changed")
		}
		f.request.Install = "python3 -m venv .venv"
		f.wantFailure("python -c 'import dependency'")
	})
}

func TestAnAgentGetsItsOwnHome(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		f.write("state/agent/.agent/settings", "copied ")
		f.write("state/conversations/first", "kept ")
		f.write(".local/bin/tool", "tool")
		f.setenv("AGENT_API_KEY=key", "OTHER_API_KEY="+secret)
		f.request.Kind = Agent
		f.request.Provider = Provider{
			Home:      f.home + "/state/agent",
			Mounts:    []Mount{{Path: f.home + "/.agent/sessions", Source: f.home + "/state/conversations", Writable: true}},
			Variables: []string{"AGENT_*"},
		}
		f.wantOutput(`cd; cat .agent/settings .agent/sessions/first .local/bin/tool; echo x >.agent/sessions/second
			echo " $AGENT_API_KEY$OTHER_API_KEY"`, "copied kept tool key")
		if f.read("state/conversations/second") != "x\n" {
			t.Error("the conversation was not kept")
		}
	})
}

func TestWhatIsASecret(t *testing.T) {
	secrets := []string{"GITHUB_TOKEN=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_ACCESS_KEY_ID=x", "PGPASSWORD=x", "MYSQL_PWD=x",
		"SENTRY_DSN=x", "stripe_key=x", "DATABASE_URL=postgres://me:pw@localhost/db", "DB=Server=a;Password=b",
		"OTEL_EXPORTER_OTLP_HEADERS=x-api-key=x", "STRIPE_SK=x",
		"DB_PW=x", "DBPASS=x", "SECRETKEY=x", "privateKey=x", "API_KEYS=x", "GITHUB_TOKENS=x", "AWS_CREDS=x",
		"DB=me:pw@tcp(db:3306)/a", "DB=Server=a;Pwd=b", "URL=https://example.com/a?sv=1&sig=x", "OPTIONS=--password x",
		"SESSION=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.x",
		"HEADERS=Authorization: Bearer x", "ANYTHING=ghp_" + "Zq8Lm3Vx7Rt1Bn5Kd9Wc2Hy6Pf4Js0Ge8Ua1"}
	others := []string{"GIT_ASKPASS=/a", "PROXY_BYPASS=a", "MAX_THINKING_TOKENS=8000", "OLDPWD=/a", "keyFile=/a",
		"PWD=/a", "CFLAGS=-O1", "SSH_AUTH_SOCK=/a", "TOKENIZERS_PARALLELISM=yes", "MAX_TOKENS=900",
		"GIT_AUTHOR_NAME=Ada", "GOPRIVATE=example.com", "URL=ssh://git@example.com/a", "SKIP_AUTH=1", "GIT_CONFIG_KEY_0=a.b"}
	for _, entry := range slices.Concat(secrets, others) {
		name, value, _ := strings.Cut(entry, "=")
		if isSecret(name, value) != slices.Contains(secrets, entry) {
			t.Errorf("%s: secret is %v", entry, isSecret(name, value))
		}
	}
}

func TestAMisspeltMechanismIsRefused(t *testing.T) {
	t.Setenv(mechanismVariable, "namespaces")
	_, err := New(Workspace{}).Policy(Request{})
	if err == nil || !strings.Contains(err.Error(), `MUSTER_CONFINEMENT is "namespaces"`) {
		t.Errorf("got %v, want an error that names the variable and its value", err)
	}
}

func TestOnlyWritableFilesChangeTheirMode(t *testing.T) {
	forEachMechanism(t, confining, func(_ *testing.T, f *fixture) {
		f.write("Documents/thesis", "mine")
		f.write("data/set", "mine")
		f.request.Settings.Read = append(f.request.Settings.Read, "~/data")
		f.wantFailure(
			`chmod 0 "$REAL/Documents/thesis"`,
			`cd "$REAL/data" && chmod -R 0 .`,
			`ln -s "$REAL/data/set" link; chmod 0 link`,
			`chgrp $(id -g) "$REAL/data/set"`,
		)
		f.wantOutput(`set -e; chmod 600 file; chgrp -h $(id -g) link; mkdir a; cp -p file a; chmod -R go= a
			sed -i s/the/a/ a/file; tar c a link | tar xp -C "$TMPDIR"; stat -c %a "$TMPDIR/a/file"`, "600")
	})
}

func TestAnInstallOfAnAgentsWorkGetsNoTokenForAPublicRegistry(t *testing.T) {
	forEachMechanism(t, confining, func(_ *testing.T, f *fixture) {
		f.write(".cargo/credentials.toml", "[registry]\ntoken = 'key-crates'\n\n[registries.own]\ntoken = 'key-cargo'\n")
		f.write(".npmrc", "//registry.npmjs.org/:_authToken=key-npm\n//npm.company.test/:_authToken=key-company\n")
		f.write(".yarnrc.yml", "npmAuthToken: key-yarn\n")
		f.write("src/app/.npmrc", "//npm.company.test/:_authToken=${NODE_AUTH_TOKEN}\n")
		f.track()
		f.setenv("NPM_TOKEN=key-public", "NODE_AUTH_TOKEN=key-own")
		// The script prints the NAME of each token "key-NAME" that it can see.
		script := `echo $({ cd; cat .cargo/* .npmrc .yarnrc.yml; env; } | grep -o 'key-[a-z]*' | cut -c5- | sort)`
		f.request.Kind = Install
		f.wantOutput(script, "cargo company own")
		f.request.UsersCode = true
		f.wantOutput(script, "cargo company npm own public yarn")
	})
}

func TestAnInstallGetsNoTokenForAPublicRegistryFromAVariableOrALogIn(t *testing.T) {
	forEachMechanism(t, confining, func(_ *testing.T, f *fixture) {
		f.write(".netrc", "machine pypi.org login __token__ password key-netrc\n")
		f.write(".pip/pip.conf", "[global]\nindex-url = https://__token__:key-pip@pypi.org/simple\n")
		f.setenv(
			"YARN_NPM_AUTH_TOKEN=key-yarn",
			"NPM_CONFIG_TOKEN=key-bun",
			"POETRY_HTTP_BASIC_PYPI_PASSWORD=key-pypi",
			"POETRY_HTTP_BASIC_PYPI_MIRROR_PASSWORD=key-mirror",
			"UV_DEFAULT_INDEX=https://__token__:key-uv@pypi.org/simple",
		)
		// The script prints the NAME of each token "key-NAME" that it can see.
		script := `echo $({ cd; cat .netrc .pip/pip.conf; env; } 2>/dev/null | grep -o 'key-[a-z]*' | cut -c5- | sort)`
		f.request.Kind = Install
		f.wantOutput(script, "mirror")
		f.request.UsersCode = true
		f.wantOutput(script, "bun mirror yarn") // The user's own code gets npm's tokens, but still none for PyPI.
	})
}

func TestWhichOfNpmsVariablesAreForThePublicRegistry(t *testing.T) {
	const (
		public   = "npm_config_//registry.npmjs.org/:_authToken"
		company  = "npm_config_//npm.company.test/:_authToken"
		unscoped = "YARN_NPM_AUTH_TOKEN"
	)
	for _, c := range []struct {
		registry, settings string
		want               []string
	}{
		{want: []string{unscoped, public}},
		{registry: "https://registry.yarnpkg.com", want: []string{unscoped, public}},
		{registry: "https://npm.company.test", want: []string{public}},
		{settings: "npmRegistryServer: https://npm.company.test\n", want: []string{public}},
	} {
		env := environment{public: "a", company: "b", unscoped: "c", "YARN_NPM_REGISTRY_SERVER": c.registry}
		got := publicNpmSettingVariables(env, []string{c.settings})
		got = slices.DeleteFunc(got, func(name string) bool { return name == "YARN_NPM_REGISTRY_SERVER" })
		slices.Sort(got)
		if !slices.Equal(got, c.want) {
			t.Errorf("with the registry %q and the settings %q, got %v, want %v", c.registry, c.settings, got, c.want)
		}
	}
}

func TestARefusedWriteToTmpIsReported(t *testing.T) {
	f := newFixture(t, proc.Landlock)
	p, printed := f.start("mktemp -p /tmp")
	p.Wait()
	if got := p.Refused("", printed.String()); !slices.Equal(got.Write, []string{"/tmp"}) {
		t.Errorf("got %+v, want /tmp in Write; the output was %s", got, printed)
	}
}

func TestRootsHomeExists(t *testing.T) {
	newFixture(t, proc.Namespace).wantOutput("stat -c %F /root", "directory")
}
