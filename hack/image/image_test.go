package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startRegistry returns the address of a registry that wants a password, and logs in to it.
func startRegistry(t *testing.T) string {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "sesame" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	address, docker := server.Listener.Addr().String(), t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	check(t, os.WriteFile(filepath.Join(docker, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"username": "u", "password": "sesame"}}}`, address), 0o600))
	return address
}

// unpack returns the files that the image's user can read.
func unpack(t *testing.T, image v1.Image) map[string][]byte {
	files := map[string][]byte{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		need := int64(0o004)
		if header.Typeflag == tar.TypeDir || header.Name == "lemnosd" {
			need = 0o005
		}
		if header.Mode&0o007 != need {
			t.Errorf("%s has the mode %o", header.Name, header.Mode)
		}
		files["/"+header.Name], err = io.ReadAll(archive)
		check(t, err)
	}
}

// watchSources makes a change to lemnosd run the test again: the test cache sees
// only the files that this process touches.
func watchSources(t *testing.T) {
	for _, root := range []string{"go.mod", "api", "cmd/lemnosd", "internal"} {
		check(t, filepath.WalkDir(filepath.Join("../..", root), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Stat(path)
			}
			return err
		}))
	}
}

func TestPushedImageRuns(t *testing.T) {
	watchSources(t)
	address, dir := startRegistry(t), t.TempDir()
	// With paths trimmed, nothing in the build cache would serve.
	args := []string{"-out", dir, "-tag", "v1", "-arch", runtime.GOARCH, "-trimpath=false"}
	var pushed, again strings.Builder
	check(t, run(append(args, "-push", address+"/ops"), &pushed))
	check(t, run(args, &again))
	tag, digest, _ := strings.Cut(pushed.String(), "@")
	if tag != address+"/ops/lemnosd:v1" || again.String() != dir+":v1@"+digest {
		t.Errorf("two builds gave:\n%s%s", &pushed, &again)
	}
	written, err := layout.ImageIndexFromPath(dir)
	check(t, err)
	check(t, validate.Index(written))

	reference, err := name.NewTag(tag)
	check(t, err)
	image, err := remote.Image(reference, remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	check(t, err)
	config, err := image.ConfigFile()
	check(t, err)
	if config.Config.User != "65532:65532" || !slices.Equal(config.Config.Entrypoint, []string{"/lemnosd"}) {
		t.Fatalf("the config is %+v", config.Config)
	}

	files := unpack(t, image)
	if roots := files["/etc/ssl/certs/ca-certificates.crt"]; !x509.NewCertPool().AppendCertsFromPEM(roots) || bytes.Count(roots, []byte("BEGIN")) < 50 {
		t.Error("CA roots are missing")
	}
	oslo, err := time.LoadLocationFromTZData("Oslo", files["/usr/share/zoneinfo/Europe/Oslo"])
	check(t, err)
	if zone, _ := time.Date(2025, time.July, 1, 0, 0, 0, 0, oslo).Zone(); zone != "CEST" {
		t.Errorf("summer in Oslo is in %s", zone)
	}
	checkProgram(t, files["/lemnosd"])
}

func checkProgram(t *testing.T, program []byte) {
	parsed, err := elf.NewFile(bytes.NewReader(program))
	check(t, err)
	if slices.ContainsFunc(parsed.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the program is not static")
	}

	path := filepath.Join(t.TempDir(), "lemnosd")
	check(t, os.WriteFile(path, program, 0o755))
	cmd := exec.CommandContext(t.Context(), path, "capabilities")
	cmd.Env, cmd.Stderr = []string{}, t.Output()
	out, err := cmd.Output()
	check(t, err)
	var declared struct {
		Version              string
		Actions, TalosMinors []string
	}
	check(t, json.Unmarshal(out, &declared))
	if declared.Version != "v1" || len(declared.Actions) == 0 || len(declared.TalosMinors) == 0 {
		t.Errorf("it declares %s", out)
	}
}

func TestAnotherDirectoryIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "blobs"), 0o755))
	if err := writeLayout(dir, "v1", empty.Index); err == nil {
		t.Error("it was taken for a layout")
	}
}
