package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

// maxSettingsSize is the size in bytes of the largest file that readRegularFile reads.
const maxSettingsSize = 64 << 20

// UserPath returns the absolute path at which the user keeps one of the agent's files. name is the file's default path,
// relative to the home. env is the user's environment, whose variables may have moved the file.
func (h Home) UserPath(env []string, name string) string {
	for _, moved := range h.Moved {
		subpath, hasPrefix := strings.CutPrefix(name, moved.Path)
		isInside := hasPrefix && (subpath == "" || subpath[0] == '/')
		newFolder := getenv(env, moved.Variable)
		if isInside && filepath.IsAbs(newFolder) {
			return filepath.Join(newFolder, moved.Suffix, subpath)
		}
	}
	return filepath.Join(getenv(env, "HOME"), name)
}

// AtDefaultPaths returns env without the variables that move the agent's files. An agent in a throw-away home must not
// get them, because that home has every file at its default path.
func (h Home) AtDefaultPaths(env []string) []string {
	for _, moved := range h.Moved {
		env = withoutVariables(env, moved.Variable)
	}
	return env
}

// byteOrderMark is put at the start of a text file by some editors.
const byteOrderMark = "\uFEFF"

// settingsAsJSON converts the text of a settings file to a plain JSON object. The text is TOML if the name ends in
// ".toml". Otherwise it is JSON that may have comments and trailing commas. An empty text gives an empty object.
func settingsAsJSON(name, text string) (string, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	var plain []byte
	var err error
	if filepath.Ext(name) == ".toml" {
		plain, err = tomlAsJSON(text)
	} else {
		text = cmp.Or(text, "{}") + "\n" // hujson needs a newline after a comment on the last line.
		plain, err = hujson.Standardize([]byte(text))
	}
	if err == nil && !gjson.ParseBytes(plain).IsObject() {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	return string(plain), nil
}

func tomlAsJSON(text string) ([]byte, error) {
	table := map[string]any{}
	if _, err := toml.Decode(text, &table); err != nil {
		return nil, err
	}
	return json.Marshal(table)
}

// readRegularFile reads a file that someone else may have made. It does not block on a pipe or a device.
func readRegularFile(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return "", fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSettingsSize>>20)
	}
	text, err := io.ReadAll(io.LimitReader(file, info.Size()))
	return string(text), err
}
