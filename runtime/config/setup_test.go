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

// world is a home, a repository, a state folder and a PATH, all empty.
type world struct {
	*testing.T
	Source
	root string
}

func newWorld(t *testing.T) *world {
	root := t.TempDir()
	w := &world{
		t,
		Source{
			Repo:  root + "/shop",
			State: root + "/state",
			Env:   []string{"HOME=" + root + "/home", "PATH=" + root + "/bin"},
		},
		root,
	}
	w.must(os.Mkdir(w.Repo, 0o755))
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, text string) string {
	w.Helper()
	name = filepath.Join(w.root, name)
	w.must(os.MkdirAll(filepath.Dir(name), 0o755))
	w.must(os.WriteFile(name, []byte(text), 0o755))
	return name
}

func (w *world) user(text string) *world {
	w.write("home/.config/muster/config.yaml", text)
	return w
}

func (w *world) repo(text string) *world {
	w.write("shop/muster.yaml", text)
	return w
}

// given names a file as --config does.
func (w *world) given(text string) *world {
	w.Options.Config = w.write("given/c.yaml", text)
	return w
}

// install puts files on the PATH, to be found and never run.
func (w *world) install(programs ...string) *world {
	for _, program := range programs {
		w.write("bin/"+program, "")
	}
	return w
}

func (w *world) load() Config {
	w.Helper()
	c, err := Load(w.Source)
	w.must(err)
	return c
}

func (w *world) settings() core.Settings {
	w.Helper()
	return w.load().Settings
}

func (w *world) refuses(words ...string) {
	w.Helper()
	_, err := Load(w.Source)
	invalid(w.T, err, words...)
}

func invalid(t *testing.T, err error, words ...string) {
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
