package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"

	"filippo.io/age"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/files"
)

const maxKeyFileSize = 1 << 20

// identities returns the age keys in the named files, or else those that sops would find.
func (a *app) identities(paths []string) (keys []age.Identity, _ error) {
	for _, path := range paths {
		found, err := readKeyFile(path)
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("%s holds no age private key", path)
		}
		if err != nil {
			return nil, fmt.Errorf("--age-key-file: %w", err)
		}
		keys = append(keys, found...)
	}
	if len(paths) > 0 {
		return keys, nil
	}

	// Most commands need no key, so one that cannot be read stops none of them.
	keys = backup.ParseIdentities(a.Getenv("SOPS_AGE_KEY"))
	if path := a.Getenv("SOPS_AGE_KEY_FILE"); path != "" {
		found, err := readKeyFile(path)
		if keys = append(keys, found...); err != nil {
			fmt.Fprintf(a.Err, "warning: SOPS_AGE_KEY_FILE: %v\n", err)
		}
	}
	if dir := a.configDir(); dir != "" {
		found, err := readKeyFile(filepath.Join(dir, "sops", "age", "keys.txt"))
		if keys = append(keys, found...); err != nil && !errors.Is(err, fs.ErrNotExist) {
			fmt.Fprintf(a.Err, "warning: %v\n", err)
		}
	}
	return keys, nil
}

func readKeyFile(path string) ([]age.Identity, error) {
	if len(backup.ParseIdentities(path)) > 0 {
		return nil, errors.New("this is a key, not the name of a file; a key goes in SOPS_AGE_KEY")
	}
	text, err := files.Read(path, maxKeyFileSize)
	return backup.ParseIdentities(string(text)), err
}

// configDir is where sops looks for its settings, or empty.
func (a *app) configDir() string {
	switch xdg, home := a.Getenv("XDG_CONFIG_HOME"), a.Getenv("HOME"); {
	case xdg != "" || home == "":
		return xdg
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support")
	default:
		return filepath.Join(home, ".config")
	}
}

// adviseOnBackup adds what to do to an error from opening a backup.
func adviseOnBackup(err error) error {
	_, ambiguous := errors.AsType[*backup.AmbiguousError](err)
	switch {
	case ambiguous:
		return fmt.Errorf("%w\nChoose one with --cluster", err)
	case errors.Is(err, backup.ErrNoKey):
		return fmt.Errorf("%w\nGive its private key with --age-key-file, SOPS_AGE_KEY_FILE or SOPS_AGE_KEY", err)
	}
	return err
}
