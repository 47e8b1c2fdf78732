package signer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"lemnos.dev/lemnos/internal/signer/dir"
)

// maxFileBytes is as much as a Secret holds.
const maxFileBytes = 1 << 20

// files is the directory at one moment. Two readings can be compared with ==.
type files struct {
	caCert, caKey, accepted, cert, key, grants file
}

type file struct {
	data string
	// problem says why the file could not be read, and absent that there is none.
	problem string
	absent  bool
}

func readFiles(path string) files {
	// A kubelet swaps ..data first, and adds or removes the links beside it afterwards.
	if _, err := os.Stat(filepath.Join(path, "..data")); err == nil {
		path = filepath.Join(path, "..data")
	}
	read := func(name string) file {
		data, err := readFile(filepath.Join(path, name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return file{problem: name + " is missing", absent: true}
		case err != nil:
			return file{problem: fmt.Sprintf("read %s: %v", name, err)}
		}
		// Some editors begin a file with a byte order mark, which hides the first PEM block.
		return file{data: strings.TrimPrefix(string(data), "\ufeff")}
	}
	return files{
		caCert: read(dir.CACert), caKey: read(dir.CAKey), accepted: read(dir.AcceptedCAs),
		cert: read(dir.Cert), key: read(dir.Key), grants: read(dir.Grants),
	}
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errors.New("it is larger than 1 MiB")
	}
	return data, err
}

// unreadable returns the problem of the first file that has one.
func unreadable(files ...file) error {
	for _, f := range files {
		if f.problem != "" {
			return errors.New(f.problem)
		}
	}
	return nil
}
