package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/store/s3"
)

// errNoStore means that neither a flag nor the cluster file says where backups are.
var errNoStore = errors.New("no backup store is named")

// storeOptions are the flags that override spec.backup. The zero value overrides nothing.
type storeOptions struct {
	location string
	s3       v1alpha1.S3

	keyFiles   []string
	recipients []string
	noEncrypt  bool

	keep   *int
	maxAge *time.Duration
}

// addStoreFlags gives cmd --store and the flags for S3.
func addStoreFlags(cmd *cobra.Command) *storeOptions {
	o, f := &storeOptions{}, cmd.Flags()
	f.StringVar(&o.location, "store", "", "keep backups in `STORE`, a directory or s3://BUCKET/PREFIX, whatever the cluster file says")
	f.StringVar(&o.s3.Endpoint, "s3-endpoint", "", "reach the bucket at `URL` instead of AWS")
	f.StringVar(&o.s3.Region, "s3-region", "", "sign requests for `REGION`")
	f.StringVar(&o.s3.CAFile, "s3-ca-file", "", "also trust the PEM certificates in `FILE`")
	f.BoolFunc("s3-path-style", "put the bucket in the URL's path, or with =false in its host name", func(text string) error {
		on, err := strconv.ParseBool(text)
		o.s3.PathStyle = &on
		return err
	})
	must(cmd.MarkFlagDirname("store"))
	return o
}

// addKeyFlags is for commands that open backups.
func (o *storeOptions) addKeyFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.keyFiles, "age-key-file", nil, "open backups with the age keys in `FILE`, instead of those that sops finds; can be repeated")
}

// addRecipientFlags is for commands that write backups.
func (o *storeOptions) addRecipientFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&o.recipients, "age", nil, "encrypt for the age `RECIPIENT`; can be repeated")
	cmd.Flags().BoolVar(&o.noEncrypt, "no-encrypt", false, "store the backup, with the cluster's secrets in it, unencrypted")
	cmd.MarkFlagsMutuallyExclusive("age", "no-encrypt")
}

// addRetentionFlags is for commands that prune backups.
func (o *storeOptions) addRetentionFlags(cmd *cobra.Command) {
	cmd.Flags().Func("keep", "afterwards keep only the newest `COUNT` backups; 0 is no limit", func(text string) error {
		count, err := strconv.Atoi(text)
		if err != nil || count < 0 {
			return errors.New("write a count from 0")
		}
		o.keep = &count
		return nil
	})
	cmd.Flags().Func("max-age", "afterwards remove backups older than `AGE`, such as 36h or 30d; 0 is no limit", func(text string) error {
		age, err := cluster.ParseAge(text)
		o.maxAge = &age
		return err
	})
}

// retention returns the limits of the flags, and otherwise of the project, which may be nil.
func (o *storeOptions) retention(project *load.Project) backup.Retention {
	keep := backup.Retention(backupSpec(project).Retention)
	if o.keep != nil {
		keep.Count = *o.keep
	}
	if o.maxAge != nil {
		keep.MaxAge = *o.maxAge
	}
	return keep
}

// repository lays the flags over the project, which may be nil. It makes no network call.
func (a *app) repository(o *storeOptions, project *load.Project) (*backup.Repository, error) {
	spec := backupSpec(project)
	r := &backup.Repository{Recipients: spec.Recipients, Unencrypted: spec.Unencrypted}
	if project != nil {
		r.Cluster = project.Cluster.Name
	}
	if len(o.recipients) > 0 || o.noEncrypt {
		r.Recipients, r.Unencrypted = o.recipients, o.noEncrypt
	}
	for _, recipient := range o.recipients {
		if err := backup.CheckRecipient(recipient); err != nil {
			return nil, usagef("--age: %w", err)
		}
	}

	var err error
	r.Store, err = openStore(cmp.Or(o.location, spec.Store), v1alpha1.S3{
		Endpoint: cmp.Or(o.s3.Endpoint, spec.S3.Endpoint), Region: cmp.Or(o.s3.Region, spec.S3.Region),
		CAFile: cmp.Or(o.s3.CAFile, spec.S3.CAFile), PathStyle: cmp.Or(o.s3.PathStyle, spec.S3.PathStyle),
	})
	if err != nil {
		return nil, err
	}
	if r.Identities, err = a.identities(o.keyFiles); err != nil {
		return nil, err
	}
	return r, nil
}

// backupSpec returns spec.backup, with paths that work from any directory.
func backupSpec(project *load.Project) cluster.Backup {
	if project == nil {
		return cluster.Backup{}
	}
	beside := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(project.Dir, path)
	}
	spec := project.Cluster.Backup
	if bucket, _, _ := cluster.ParseStore(spec.Store); bucket == "" {
		spec.Store = beside(spec.Store)
	}
	spec.S3.CAFile = beside(spec.S3.CAFile)
	return spec
}

func openStore(location string, settings v1alpha1.S3) (store.Store, error) {
	bucket, prefix, err := cluster.ParseStore(location)
	switch {
	case location == "":
		return nil, fmt.Errorf("%w: give --store, or set spec.backup.store", errNoStore)
	case err != nil:
		return nil, usagef("--store: %w", err)
	case bucket == "":
		return store.Dir(location), nil
	}
	return s3.New(s3.Options{
		Bucket: bucket, Prefix: prefix,
		Endpoint: settings.Endpoint, Region: settings.Region, CAFile: settings.CAFile, PathStyle: settings.PathStyle,
	})
}
