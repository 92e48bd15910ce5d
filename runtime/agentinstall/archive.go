package agentinstall

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxUnpackedSize limits both a download and the total size of the files in it.
const maxUnpackedSize = 4 << 30

// maxLinkTarget is how many bytes are read as the target of a symbolic link in a zip file.
const maxLinkTarget = 4096

// installArchive downloads the plan's archive, unpacks it into dir, and returns the path of its program.
func (p Plan) installArchive(ctx context.Context, dir string) (program string, err error) {
	file, err := os.CreateTemp(dir, ".download-")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := p.downloadTo(ctx, file)
	if err != nil {
		return "", fmt.Errorf("download %s: %w", p.URL, err)
	}
	root, err := os.OpenRoot(dir) // With os.Root, no name or link in the archive can make a write leave dir.
	if err != nil {
		return "", err
	}
	defer root.Close()
	u := unpacker{root: root, bytesLeft: maxUnpackedSize}
	if err := u.unpack(io.NewSectionReader(file, 0, size), p.Program); err != nil {
		return "", fmt.Errorf("unpack %s: %w", p.URL, err)
	}
	if err := u.checkLinks(); err != nil {
		return "", fmt.Errorf("unpack %s: %w", p.URL, err)
	}
	return filepath.Join(dir, p.Program), root.Chmod(p.Program, 0o755)
}

// downloadTo downloads the plan's archive, and checks its checksum if the plan has one.
func (p Plan) downloadTo(ctx context.Context, file *os.File) (size int64, err error) {
	body, err := download(ctx, p.URL)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(file, hash), io.LimitReader(body, maxUnpackedSize+1))
	if err != nil {
		return size, err
	}
	if size > maxUnpackedSize {
		return 0, fmt.Errorf("it is larger than %d GiB", maxUnpackedSize>>30)
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)); p.SHA256 != "" && got != p.SHA256 {
		return 0, fmt.Errorf("its SHA-256 is %s, but the registry says %s", got, p.SHA256)
	}
	return size, nil
}

// An unpacker writes the files of an archive below a folder. It fails once they have used up bytesLeft.
type unpacker struct {
	root      *os.Root
	bytesLeft int64
}

// unpack recognises the format by the first bytes. A download that is not an archive is the program itself.
func (u *unpacker) unpack(archive *io.SectionReader, program string) error {
	buffered := bufio.NewReader(archive)
	start, _ := buffered.Peek(4) // A shorter file matches no format.
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")): // This is zip.
		return u.unpackZip(archive)
	case bytes.HasPrefix(start, []byte("BZh")): // This is bzip2.
		return u.unpackTar(bzip2.NewReader(buffered))
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}): // This is gzip.
		plain, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		return u.unpackTar(plain)
	}
	return u.create(program, 0o755, buffered)
}

func (u *unpacker) unpackTar(stream io.Reader) error {
	archive := tar.NewReader(stream)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeReg:
			err = u.create(header.Name, header.FileInfo().Mode(), archive)
		case tar.TypeSymlink:
			err = u.symlink(header.Name, header.Linkname)
		case tar.TypeLink:
			err = errors.Join(u.makeParent(header.Name), u.root.Link(header.Linkname, header.Name))
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) unpackZip(file *io.SectionReader) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		if err := u.unpackZipEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) unpackZipEntry(entry *zip.File) error {
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	switch entry.Mode().Type() {
	case 0: // A regular file has no type bits.
		return u.create(entry.Name, entry.Mode(), content)
	case fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, maxLinkTarget))
		return errors.Join(err, u.symlink(entry.Name, string(target)))
	}
	return nil
}

func (u *unpacker) makeParent(name string) error { return u.root.MkdirAll(filepath.Dir(name), 0o755) }

func (u *unpacker) symlink(name, target string) error {
	return errors.Join(u.makeParent(name), u.root.Symlink(target, name))
}

// checkLinks refuses an unpacked archive that has a link to a path outside it. The sandbox lets an agent read the
// targets of its program's links, so such a link would expose that path. Where a link leads can depend on other links,
// so this must be called after everything is unpacked.
func (u *unpacker) checkLinks() error {
	return fs.WalkDir(u.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		if _, err := u.root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the link %q leads outside the archive: %w", name, err)
		}
		return nil
	})
}

func (u *unpacker) create(name string, mode fs.FileMode, content io.Reader) error {
	if err := u.makeParent(name); err != nil {
		return err
	}
	executeBits := mode & 0o111
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|executeBits)
	if err != nil {
		return err
	}
	written, err := io.Copy(file, io.LimitReader(content, u.bytesLeft))
	u.bytesLeft -= written
	if err == nil && u.bytesLeft == 0 {
		err = fmt.Errorf("its files take more than %d GiB", maxUnpackedSize>>30)
	}
	return errors.Join(err, file.Close())
}
