package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// fixture is a home folder, a repository, a state folder and a PATH, which all start empty.
type fixture struct {
	*testing.T
	Source
	root string
}

func newFixture(t *testing.T) *fixture {
	root := t.TempDir()
	w := &fixture{
		T: t,
		Source: Source{
			Repo:  root + "/shop",
			State: root + "/state",
			Env:   []string{"HOME=" + root + "/home", "PATH=" + root + "/bin"},
		},
		root: root,
	}
	w.must(os.Mkdir(w.Repo, 0o755))
	return w
}

func (w *fixture) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *fixture) write(name, text string) string {
	w.Helper()
	name = filepath.Join(w.root, name)
	w.must(os.MkdirAll(filepath.Dir(name), 0o755))
	w.must(os.WriteFile(name, []byte(text), 0o755))
	return name
}

func (w *fixture) user(text string) *fixture {
	w.write("home/.config/muster/config.yaml", text)
	return w
}

func (w *fixture) repo(text string) *fixture {
	w.write("shop/muster.yaml", text)
	return w
}

// given writes a file and passes it as --config.
func (w *fixture) given(text string) *fixture {
	w.Options.Config = w.write("given/c.yaml", text)
	return w
}

// install puts empty files on the PATH. They are looked up, and never run.
func (w *fixture) install(programs ...string) *fixture {
	for _, program := range programs {
		w.write("bin/"+program, "")
	}
	return w
}

func (w *fixture) load() Config {
	w.Helper()
	c, err := Load(w.Source)
	w.must(err)
	return c
}

func (w *fixture) settings() core.Settings {
	w.Helper()
	return w.load().Settings
}

func (w *fixture) refuses(words ...string) {
	w.Helper()
	_, err := Load(w.Source)
	wantInvalid(w.T, err, words...)
}

func wantInvalid(t *testing.T, err error, words ...string) {
	t.Helper()
	if _, ok := errors.AsType[core.InvalidError](err); !ok {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
