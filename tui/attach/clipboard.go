package attach

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// pastedImageLifetime is how long the file of a pasted image is kept.
const pastedImageLifetime = 7 * 24 * time.Hour

// clipboardReaders print the image on the clipboard, under Wayland, X11 and macOS.
var clipboardReaders = [][]string{
	{"wl-paste", "--type", "image/png"},
	{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"},
	{"pngpaste", "-"},
}

// SaveClipboardImage writes the image on this machine's clipboard to a new file in a folder, and returns its path. It
// fails over SSH, because the person's clipboard is then on another machine.
func SaveClipboardImage(ctx context.Context, dir string) (string, error) {
	if os.Getenv("SSH_CONNECTION") != "" {
		return "", errors.New("your clipboard is out of reach over SSH: copy the image to this machine and give its path")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, reader := range clipboardReaders {
		image, err := exec.CommandContext(ctx, reader[0], reader[1:]...).Output()
		if err == nil && bytes.HasPrefix(image, []byte("\x89PNG")) {
			return save(dir, image)
		}
	}
	return "", errors.New("no image was found on the clipboard; reading it needs wl-paste, xclip or pngpaste")
}

// save writes an image to a new file in a folder, and returns its path. It first deletes the images that are older than
// pastedImageLifetime.
func save(dir string, image []byte) (string, error) {
	earlier, _ := filepath.Glob(filepath.Join(dir, "pasted-*.png")) // If this fails, the old images stay.
	for _, path := range earlier {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > pastedImageLifetime {
			_ = os.Remove(path) // At worst it stays.
		}
	}
	file, err := os.CreateTemp(dir, "pasted-*.png")
	if err != nil {
		return "", err
	}
	_, err = file.Write(image)
	return file.Name(), errors.Join(err, file.Close())
}
