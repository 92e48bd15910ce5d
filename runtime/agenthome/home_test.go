package agenthome

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixtureTrace is the run for which a fixture builds its homes.
const fixtureTrace = "run"

// fixture is a user's home and a store.
type fixture struct {
	t     *testing.T
	home  string
	env   []string
	store *Store
}

func newFixture(t *testing.T) *fixture {
	home := t.TempDir()
	return &fixture{t: t, home: home, env: []string{"HOME=" + home}, store: NewStore(t.TempDir())}
}

func (f *fixture) write(path, text string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.home, path)
	}
	must(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(f.t, os.WriteFile(path, []byte(text), 0o600))
}

func (f *fixture) build(presetName, session string) *Home {
	preset, _ := acp.Lookup(presetName)
	home, err := f.store.Build(Spec{
		Layout:    preset.Home,
		UserEnv:   f.env,
		MountedAt: f.home,
		Scratch:   f.t.TempDir(),
		Trace:     fixtureTrace,
		Session:   session,
	})
	must(f.t, err)
	f.t.Cleanup(home.Close)
	return home
}

// contentOf returns a file's text, or "" if it cannot be read.
func contentOf(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return string(content)
}

func TestAHomeHasCopiesOfTheSettingsAndNothingElse(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "CLAUDE_CONFIG_DIR="+filepath.Join(f.home, "work"))
	for _, name := range []string{"settings.json", ".claude.json", "CLAUDE.md", "history.jsonl", "projects/-a/b.jsonl"} {
		f.write("work/"+name, name)
	}
	f.write("dotfiles/skill/SKILL.md", "skill")
	must(t, os.Mkdir(filepath.Join(f.home, "work/skills"), 0o700))
	must(t, os.Symlink("../../dotfiles/skill", filepath.Join(f.home, "work/skills/linked")))
	// The folder itself counts too, so these files put it over the limit. It must be mounted and not copied.
	for i := range maxCopiedFiles {
		f.write(fmt.Sprint("work/plugins/", i), "")
	}

	home := f.build("claude", "")
	for name, want := range map[string]string{
		".claude/settings.json":          "settings.json",
		".claude.json":                   ".claude.json",
		".claude/CLAUDE.md":              "CLAUDE.md",
		".claude/skills/linked/SKILL.md": "skill",
		".claude/history.jsonl":          "",
		".claude/projects/-a/b.jsonl":    "",
	} {
		if got := contentOf(home.Dir, name); got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
	want := []sandbox.Mount{
		{Path: filepath.Join(f.home, ".claude/projects"), Source: home.Conversations, Writable: true},
		{Path: filepath.Join(f.home, ".claude/plugins"), Source: filepath.Join(f.home, "work/plugins")},
	}
	if !slices.Equal(home.Mounts, want) {
		t.Errorf("the mounts are %+v, want %+v", home.Mounts, want)
	}
}

func TestOnlyAKeptConversationOutlastsItsHome(t *testing.T) {
	f := newFixture(t)
	kept, unused := f.build("codex", ""), f.build("codex", "")
	f.write(filepath.Join(kept.Conversations, "a"), "said")
	must(t, kept.KeepConversation("../an id")) // An agent chooses the id, which need not be a valid file name.
	kept.Close()
	unused.Close()
	if _, err := os.Stat(unused.Conversations); err == nil {
		t.Error("an unused conversation is left")
	}
	f.store = NewStore(f.store.dir) // A restart makes a new store on the same folder.
	if contentOf(f.build("codex", "../an id").Conversations, "a") != "said" {
		t.Error("the kept conversation is not loaded")
	}
	if contentOf(f.build("codex", "another").Conversations, "a") != "" {
		t.Error("another session got the conversation")
	}
	must(t, f.store.DeleteConversations(fixtureTrace))
	if contentOf(kept.Conversations, "a") != "" {
		t.Error("the conversation of a deleted run is left")
	}
}

func TestOneConversationIsImportedFromTheUsersHome(t *testing.T) {
	f := newFixture(t)
	f.write(".claude/projects/-old/11111111.jsonl", "ours")
	f.write(".claude/projects/-old/22222222.jsonl", "the user's own")
	// An agent chooses the id, so "*" must not be taken as a glob that matches every conversation.
	for session, want := range map[string]string{"11111111": "ours", "*": ""} {
		folder := f.build("claude", session).Conversations
		if got := contentOf(folder, "-old/11111111.jsonl") + contentOf(folder, "-old/22222222.jsonl"); got != want {
			t.Errorf("loading %s imports %q, want %q", session, got, want)
		}
	}
}

func TestEveryKindOfGlobIsCopied(t *testing.T) {
	f := newFixture(t)
	f.write(".agent/a1.md", "copied")
	for _, glob := range []string{".agent/*.md", ".agent/a{1,2}.md", ".agent/a?.md", ".agent/a[0-9].md"} {
		home := Home{Dir: t.TempDir()}
		must(t, home.copyFromUser(Spec{UserEnv: f.env}, glob))
		if contentOf(home.Dir, ".agent/a1.md") != "copied" {
			t.Errorf("%s does not copy the file", glob)
		}
	}
}
