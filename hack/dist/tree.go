package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// tree holds files by their paths, with nothing of the machine that made them: no time, owner or umask.
type tree map[string]file

type file struct {
	content []byte
	// executable and link count only within an archive.
	executable bool
	link       string
}

func readTree(dir string) (tree, error) {
	files, root := tree{}, os.DirFS(dir)
	return files, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, name)
		files[name] = file{content: content}
		return err
	})
}

func (t tree) write(dir string) (err error) {
	for name, f := range t {
		name = filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, f.content, 0o644))
	}
	return err
}

// tar puts the files under a directory, which may be empty.
func (t tree) tar(dir string) (file, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(t)) {
		f := t[name]
		header := &tar.Header{Name: path.Join(dir, name), Typeflag: tar.TypeReg, Mode: 0o644, Size: int64(len(f.content))}
		switch {
		case f.link != "":
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, f.link, 0o777
		case f.executable:
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return file{}, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return file{}, err
		}
	}
	err := archive.Close()
	return file{content: out.Bytes()}, err
}

func (t tree) tarGzip(dir string) (file, error) {
	plain, err := t.tar(dir)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	_, written := zipped.Write(plain.content)
	err = errors.Join(err, written, zipped.Close())
	return file{content: out.Bytes()}, err
}
