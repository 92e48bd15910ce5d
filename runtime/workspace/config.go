package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// gitConfig maps each key of the user's git configuration to the value in force.
type gitConfig map[string]string

func (c gitConfig) isTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c[key]))
}

// settings returns the configuration as it was last read. The caller must not change it.
func (r *Repo) settings() gitConfig { return *r.config.Load() }

func (r *Repo) reloadConfig(ctx context.Context) error {
	entries, err := r.git.list(ctx, "config", "--list", "-z")
	if err != nil {
		return err
	}
	config := gitConfig{}
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true" // Git reads a key without a value as true.
		}
		config[key] = value
	}
	r.config.Store(&config)
	return nil
}

// As returns a copy of the Repo that makes commits on behalf of a caller, whose environment is env. Those commits have
// the identity that git would use in that environment. As also reads the configuration again.
func (r *Repo) As(ctx context.Context, env []string) (*Repo, error) {
	caller := *r
	caller.callerEnv = env
	return &caller, r.reloadConfig(ctx)
}

// identity is the author or the committer of a commit.
type identity struct{ name, email string }

func (r *Repo) author() identity {
	return r.identity("author", identity{name: "muster", email: "muster@localhost"})
}

func (r *Repo) committer() identity { return r.identity("committer", r.author()) }

// identity returns who git would name in a role, which is "author" or "committer". A variable such as GIT_AUTHOR_NAME
// comes first, then a setting such as author.name, then user.name, and last the fallback.
func (r *Repo) identity(role string, fallback identity) identity {
	lookUp := func(field string) string {
		prefix := strings.ToUpper("git_" + role + "_" + field + "=")
		for _, variable := range slices.Backward(r.callerEnv) { // If a variable is set twice, the last value counts.
			if value, ok := strings.CutPrefix(variable, prefix); ok {
				return value
			}
		}
		return cmp.Or(r.settings()[role+"."+field], r.settings()["user."+field])
	}
	return identity{name: cmp.Or(lookUp("name"), fallback.name), email: cmp.Or(lookUp("email"), fallback.email)}
}

// Sparse reports whether the checkout holds only some of the tracked files. Its workspaces hold the same ones, and also
// the files that differ from the user's HEAD.
func (r *Repo) Sparse() bool { return r.settings().isTrue("core.sparsecheckout") }

// Partial reports whether the repository is a partial clone, which downloads objects when they are first needed.
func (r *Repo) Partial() bool {
	config := r.settings()
	for key := range config {
		if strings.HasSuffix(key, ".promisor") && config.isTrue(key) {
			return true
		}
	}
	return config["extensions.partialclone"] != ""
}

// Incomplete reports whether the user chose to leave part of the repository out, with a sparse checkout or a partial
// clone. Sending a commit to another machine would then download what was left out.
func (r *Repo) Incomplete() bool { return r.Sparse() || r.Partial() }
