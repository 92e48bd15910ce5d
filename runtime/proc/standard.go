package proc

import (
	"os"
	"path/filepath"
	"strings"
)

// Files in a protected folder are named as well, since each may be a link to
// somewhere else.
var (
	protectedInHome = []string{
		".gitconfig", ".ssh/", ".ssh/config", ".ssh/authorized_keys", ".ssh/rc",
		".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
	}
	protectedInConfig = []string{
		"git/", "git/config", "git/attributes", "git/ignore",
		"fish", "fish/config.fish", "fish/conf.d", "fish/functions",
	}
	protectedForZsh     = []string{".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"}
	protectedByVariable = []string{"GIT_CONFIG_GLOBAL", "ENV", "BASH_ENV"}
)

// toolFolders are the folders that tools make in a home on first use.
var toolFolders = map[string]string{
	"bun": ".bun", "cargo": ".cargo", "dotnet": ".nuget", "gem": ".gem", "go": "go",
	"gradle": ".gradle", "mvn": ".m2", "npm": ".npm", "yarn": ".yarn",
}

// Standard returns the confinement that every child with this environment
// starts from. It protects the user's git configuration, start-up files for
// sh, bash, zsh and fish, ~/.ssh and this binary, and has the usual caches
// created. The caller adds the checkout and muster's own folders. /etc is left
// out, since root could then install no package under Landlock.
func Standard(env []string) *Confinement {
	home := Getenv(env, "HOME")
	c := &Confinement{}
	c.protect(home, protectedInHome)
	c.protect(home, protectedForZsh)
	c.protect(Getenv(env, "ZDOTDIR"), protectedForZsh)
	c.protect(filepath.Join(home, ".config"), protectedInConfig)
	c.protect(Getenv(env, "XDG_CONFIG_HOME"), protectedInConfig)
	for _, name := range protectedByVariable {
		// Git is often pointed at /dev/null, which all must be able to write.
		if path := Getenv(env, name); filepath.IsAbs(path) && path != os.DevNull {
			c.Protected = append(c.Protected, path)
		}
	}
	if binary, err := os.Executable(); err == nil {
		c.Protected = append(c.Protected, binary)
	}
	if filepath.IsAbs(home) {
		c.Folders = caches(home, env)
	}
	return c
}

func (c *Confinement) protect(dir string, names []string) {
	if filepath.IsAbs(dir) {
		for _, name := range names {
			c.Protected = append(c.Protected, strings.TrimSuffix(dir, "/")+"/"+name)
		}
	}
}

func caches(home string, env []string) []string {
	folders := []string{filepath.Join(home, ".cache"), filepath.Join(home, ".local/share")}
	if cache := Getenv(env, "XDG_CACHE_HOME"); filepath.IsAbs(cache) {
		folders = append(folders, cache)
	}
	for tool, folder := range toolFolders {
		if _, err := LookPath(tool, env); err == nil {
			folders = append(folders, filepath.Join(home, folder))
		}
	}
	return folders
}
