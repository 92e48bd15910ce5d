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
	f := &fixture{
		T: t,
		Source: Source{
			Repo:  root + "/shop",
			State: root + "/state",
			Env:   []string{"HOME=" + root + "/home", "PATH=" + root + "/bin"},
		},
		root: root,
	}
	f.must(os.Mkdir(f.Repo, 0o755))
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// write creates a file below the fixture's root, and returns its absolute path.
func (f *fixture) write(name, text string) string {
	f.Helper()
	name = filepath.Join(f.root, name)
	f.must(os.MkdirAll(filepath.Dir(name), 0o755))
	f.must(os.WriteFile(name, []byte(text), 0o755))
	return name
}

// user writes the user's own configuration file.
func (f *fixture) user(text string) *fixture {
	f.write("home/.config/muster/config.yaml", text)
	return f
}

// repo writes the repository's muster.yaml.
func (f *fixture) repo(text string) *fixture {
	f.write("shop/muster.yaml", text)
	return f
}

// given writes a file and passes it as --config.
func (f *fixture) given(text string) *fixture {
	f.Options.Config = f.write("given/c.yaml", text)
	return f
}

// install puts empty files on the PATH. They are looked up, and never run.
func (f *fixture) install(programs ...string) *fixture {
	for _, program := range programs {
		f.write("bin/"+program, "")
	}
	return f
}

func (f *fixture) load() Config {
	f.Helper()
	c, err := Load(f.Source)
	f.must(err)
	return c
}

func (f *fixture) settings() core.Settings {
	f.Helper()
	return f.load().Settings
}

// refuses checks that Load fails with an InvalidError that holds all the words.
func (f *fixture) refuses(words ...string) {
	f.Helper()
	_, err := Load(f.Source)
	wantInvalid(f.T, err, words...)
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
