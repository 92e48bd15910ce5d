package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func underEachMechanism(t *testing.T, test func(t *testing.T, mechanism string)) {
	for _, mechanism := range []string{Namespace, Landlock} {
		t.Run(mechanism, func(t *testing.T) {
			force(t, mechanism)
			test(t, mechanism)
		})
	}
}

func force(t testing.TB, mechanism string) {
	t.Helper()
	t.Setenv(mechanismVariable, mechanism)
	if _, err := Mechanism(); err != nil {
		t.Skip(err)
	}
}

// newHome makes a home as people have them, and returns the Spec of a script
// that is confined to work in it.
func newHome(t testing.TB) (string, func(script string) Spec) {
	t.Helper()
	home := filepath.Join(t.TempDir(), "my home")
	out, err := exec.Command("sh", "-ec", `mkdir "$0"; cd "$0"
		mkdir -p src/repo/.git src/other dotfiles/deep state/mine state/scratch/locked state/theirs notes .config
		for f in .gitconfig src/repo/file dotfiles/deep/bashrc dotfiles/vimrc loose; do echo "# original" >$f; done
		ln -s deep dotfiles/current; ln -s dotfiles/current/bashrc .bashrc; ln -s "$0/src/repo" shortcut; ln -s .zlogin .zlogin`, home).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return home, func(script string) Spec {
		spec := shell(script)
		spec.Dir, spec.Env = home+"/state/mine", append(spec.Env, "HOME="+home)
		c := Standard(spec.Env)
		c.Protected = append(
			c.Protected,
			home+"/src/repo",
			home+"/src/repo/.git",
			home+"/state",
			home+"/state/scratch/locked",
		)
		c.Writable = []string{home + "/state/mine", home + "/state/scratch"}
		c.Files = map[string]string{home + "/.agent.json": "{}", home + "/loose": "overwritten"}
		spec.Confinement = c
		return spec
	}
}

func TestConfinementForbids(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, mechanism string) {
		home, confined := newHome(t)
		scripts := []string{
			"echo x >~/src/repo/file", "echo x >~/src/repo/.git/new", "rm ~/src/repo/file", "echo x >~/shortcut/file",
			"mv ~/src/repo ~/src/other/", "mv ~/src ~/notes/", "mv ~/dotfiles ~/elsewhere", `mv "$HOME" "$HOME.old"`,
			"ln ~/src/repo/file hard && echo x >hard", "ln -s ~/src/repo soft && echo x >soft/file",
			"echo x >../theirs/file", "echo x >../scratch/locked/file",
			"echo x >~/.gitconfig", "echo x >new && mv -f new ~/.gitconfig",
			"echo x >~/.bashrc", "rm ~/.bashrc", "rm ~/dotfiles/current", "echo x >~/dotfiles/deep/bashrc",
			"mkdir -p ~/.ssh && echo x >~/.ssh/authorized_keys", "mkdir -p ~/.config/git && echo x >~/.config/git/config",
		}
		if mechanism == Landlock {
			scripts = append(scripts, "echo x >~/.zshrc")
		}
		for _, script := range scripts {
			if _, exit := run(t, confined(script)); exit.Success() {
				t.Errorf("allowed: %s", script)
			}
			_, elsewhere := newHome(t)
			control := elsewhere(script)
			control.Confinement = nil
			if output, exit := run(t, control); !exit.Success() {
				t.Errorf("fails even unconfined: %s: %s", script, output)
			}
		}
		for _, file := range []string{".gitconfig", ".bashrc", "src/repo/file", "loose"} {
			if text, err := os.ReadFile(filepath.Join(home, file)); string(text) != "# original\n" {
				t.Errorf("%s holds %q, %v", file, text, err)
			}
		}
	})
}

func TestConfinementAllows(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, mechanism string) {
		_, confined := newHome(t)
		scripts := []string{
			"mkdir a b && echo x >a/f && ln a/f b/g && mv a/f b/ && rm -r a b", "git init -q . && git add -A",
			"cat ~/src/repo/file ~/.bashrc", "echo x >~/notes/new", "echo x >~/loose", "echo x >~/src/other/new",
			"echo x >~/dotfiles/vimrc", "mkdir -p ~/.cache/tool", "echo x >~/.agent.json",
			"echo x >/dev/null && echo x >/dev/tty && echo x >/dev/stderr",
			"for n in 3 4 5 6 7 8 9; do (: <&$n) 2>/dev/null && exit 1; done; true",
		}
		if mechanism == Namespace {
			scripts = append(scripts, "echo x >~/new && mv ~/new ~/loose")
		}
		for _, script := range scripts {
			if output, exit := run(t, confined(script)); !exit.Success() {
				t.Errorf("refused: %s: %s", script, output)
			}
		}
	})
}

func TestAnOwnSandboxIsLeftAloneOnlyUnderLandlock(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, mechanism string) {
		_, confined := newHome(t)
		spec := confined("echo x >~/src/repo/file")
		spec.Confinement.OwnSandbox = true
		if _, exit := run(t, spec); exit.Success() != (mechanism == Landlock) {
			t.Error(exit)
		}
	})
}

func TestAForcedMechanism(t *testing.T) {
	_, confined := newHome(t)
	force(t, "None")
	if output, exit := run(t, confined("echo x >~/src/repo/file")); !exit.Success() {
		t.Error(output)
	}
	t.Setenv(mechanismVariable, "namespaces")
	if _, err := Start(
		confined("true"),
	); err == nil ||
		!strings.Contains(err.Error(), `MUSTER_CONFINEMENT is "namespaces"`) {
		t.Errorf("a misspelt mechanism gave %v", err)
	}
}

func TestStandardFollowsTheEnvironment(t *testing.T) {
	protected := Standard(
		[]string{"XDG_CONFIG_HOME=/xdg/", "ZDOTDIR=/zsh", "BASH_ENV=/rc", "GIT_CONFIG_GLOBAL=/dev/null", "ENV=relative"},
	).Protected
	self, _ := os.Executable()
	for _, want := range []string{"/xdg/git/", "/xdg/fish", "/zsh/.zshrc", "/rc", self} {
		if !slices.Contains(protected, want) {
			t.Errorf("%s is not protected", want)
		}
	}
	for _, path := range protected {
		if !filepath.IsAbs(path) || path == os.DevNull {
			t.Errorf("%s is protected", path)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, mechanism := range []string{Unconfined, Namespace, Landlock} {
		b.Run(mechanism, func(b *testing.B) {
			force(b, mechanism)
			_, confined := newHome(b)
			spec := confined("true")
			for b.Loop() {
				run(b, spec)
			}
		})
	}
	b.Run("without a supervisor", func(b *testing.B) {
		for b.Loop() {
			must(b, exec.Command("/bin/sh", "-c", "true").Run())
		}
	})
}
