package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
)

func (in *installer) fromReleases(ctx context.Context, prefix string, p pin) error {
	if p.linuxOnly && in.os != "linux" {
		return fmt.Errorf("it is released only for Linux, not %s: use a Linux machine or container", in.os)
	}
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, program := range p.programs {
		data, err := in.download(ctx, p.release(program, p.version, in.os, in.arch))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(bin, program), data, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// download returns a program. Nothing is unpacked or written until its checksum
// has matched.
func (in *installer) download(ctx context.Context, r release) ([]byte, error) {
	checksums, err := in.get(ctx, r.checksums)
	if err != nil {
		return nil, err
	}
	want, ok := findChecksum(string(checksums), path.Base(r.url))
	if !ok {
		return nil, fmt.Errorf("%s has no checksum for %s", r.checksums, path.Base(r.url))
	}
	data, err := in.get(ctx, r.url)
	if err != nil {
		return nil, err
	}
	got := fmt.Sprintf("%x", sha256.Sum256(data))
	if path.Ext(r.checksums) == ".md5" {
		got = fmt.Sprintf("%x", md5.Sum(data))
	}
	if !strings.EqualFold(got, want) {
		return nil, fmt.Errorf("%s has the checksum %s, but its makers published %s", r.url, got, want)
	}

	if r.member == "" {
		return data, nil
	}
	if data, err = extract(data, r.member); err != nil {
		return nil, fmt.Errorf("extract %s from %s: %w", r.member, r.url, err)
	}
	return data, nil
}

func (in *installer) get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := in.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("get %s: %s", url, response.Status)
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", url, err)
	}
	return data, nil
}

func findChecksum(list, file string) (string, bool) {
	if fields := strings.Fields(list); len(fields) == 1 {
		return fields[0], true
	}
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == file {
			return fields[0], true
		}
	}
	return "", false
}

func extract(archive []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	r := tar.NewReader(unzipped)
	for {
		header, err := r.Next()
		if err != nil {
			return nil, err
		}
		if header.Name == member {
			return io.ReadAll(r)
		}
	}
}
