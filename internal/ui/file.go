package ui

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/fleet"
)

const (
	// FileNamespace stands in for the namespace that a file's cluster lacks.
	FileNamespace = "file"
	// While a page is open, the machines are looked at each lookEvery, and the store each listEvery.
	lookEvery, listEvery = 2 * time.Second, time.Minute
	lookTimeout          = time.Minute
)

// Target is a cluster file as it is now, with the way to its machines.
type Target struct {
	Project *load.Project
	Config  engine.Config
	// Store is nil if the file names none.
	Store func() (*backup.Repository, error)
}

// File is one cluster with no operator. It only reads, and only while a page is open.
type File struct {
	name  string
	load  func() (*Target, error)
	pages pages
	woken chan struct{}
	page  atomic.Pointer[Page]

	explaining sync.Mutex

	// Only the loop has these.
	project    *load.Project
	timeline   timeline
	backups    []Backup
	backupsErr error
	listedAt   time.Time
}

// NewFile looks until ctx ends. It calls load for each look, which returns another project once the file has been edited.
func NewFile(ctx context.Context, name string, load func() (*Target, error)) *File {
	f := &File{name: name, load: load, woken: make(chan struct{}, 1)}
	f.page.Store(f.unread(nil, Loading, "the machines are being looked at"))
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-f.woken:
			}
			for f.pages.someOpen() && ctx.Err() == nil {
				f.page.Store(f.look(ctx))
				f.pages.changed()
				time.Sleep(lookEvery)
			}
			f.page.Store(f.unread(nil, Loading, "the machines are being looked at"))
		}
	}()
	return f
}

func (f *File) unread(last *Cluster, state GapState, why string) *Page {
	return &Page{Source: f.name, Direct: true, Cluster: last, Gaps: []Gap{{v1alpha1.TalosClusterKind, state, why}}}
}

// Follow implements Source.
func (f *File) Follow(ctx context.Context, _ Key, changed func()) func() Page {
	f.pages.add(ctx, changed)
	select {
	case f.woken <- struct{}{}:
	default:
	}
	return func() Page { return *f.page.Load() }
}

// Explain implements Source.
func (f *File) Explain(_ context.Context, _ Key, node string) (o Origins, err error) {
	t, err := f.load()
	if err == nil {
		// A renderer is not for concurrent use, and a look has one of its own.
		f.explaining.Lock()
		defer f.explaining.Unlock()
		o.Fields, err = t.Project.Explain(node)
	}
	return fleet.Cleaned(o), err
}

func (f *File) look(ctx context.Context) *Page {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	t, err := f.load()
	var (
		e        *engine.Engine
		overview *engine.Overview
	)
	if err == nil {
		e, err = engine.New(ctx, t.Config)
	}
	if err == nil {
		defer e.Close()
		overview, err = e.Overview(ctx)
	}
	if err != nil {
		last := f.page.Load()
		page := f.unread(last.Cluster, Disconnected, fleet.Cleaned(err.Error()))
		page.Gaps = append(page.Gaps, slices.DeleteFunc(slices.Clone(last.Gaps), func(g Gap) bool { return g.Kind == v1alpha1.TalosClusterKind })...)
		return page
	}
	if t.Project != f.project {
		f.project, f.timeline, f.listedAt = t.Project, timeline{}, time.Time{}
	}
	page := &Page{Source: f.name, Direct: true, Cluster: describeFile(t.Project.Cluster, overview)}
	page.Cluster.Runs = f.timeline.follow(overview)
	if page.Cluster.Packs, err = packsOf(ctx, e); err != nil && overview.Status.Verdict != plan.NotFormed {
		page.Gaps = append(page.Gaps, Gap{"PackInstalled", Missing, err.Error()})
	}
	if slices.ContainsFunc(overview.Status.Machines, func(m plan.MachineStatus) bool { return m.Config == "" }) {
		page.Gaps = append(page.Gaps, Gap{"DriftSignal", Missing, "The config of some machine was not compared."})
	}
	if f.list(ctx, t); f.backupsErr != nil {
		page.Gaps = append(page.Gaps, Gap{"Backup", Missing, f.backupsErr.Error()})
	}
	page.Cluster.setBackups(f.backups)
	return new(fleet.Cleaned(*page))
}

// list reads the store, if that is due.
func (f *File) list(ctx context.Context, t *Target) {
	if t.Store == nil {
		f.backups, f.backupsErr, f.listedAt = nil, nil, time.Time{}
	} else if time.Since(f.listedAt) > listEvery {
		f.backups, f.backupsErr = backupsIn(ctx, t)
		f.listedAt = time.Now()
	}
}
