package state

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

// A record is the file in the data folder in which the real init notes the backend's settings.
type record struct {
	Backend struct {
		Type   string
		Config struct {
			Hostname     string
			Path         string
			WorkspaceDir string `json:"workspace_dir"`
		}
	}
}

// readRecord returns zero at any fault, since the real tools stop at those.
func readRecord(root *eval.Root) record {
	path := filepath.Join(disk.Absolute(root.Dir, root.DataDir), FileName)
	if root.Disk.IsLink(path) { // The data folder may be a link, but no tool makes this file one.
		if _, err := root.Follow(path); err != nil {
			return record{}
		}
	}
	data, err := root.Disk.ReadRegular(path)
	var r record
	if err != nil || json.Unmarshal(data, &r) != nil {
		return record{}
	}
	return r
}

// RecordedHostname returns the host in the record of a remote backend, or "".
func RecordedHostname(root *eval.Root) string {
	r := readRecord(root)
	if r.Backend.Type != decode.RemoteBackend {
		return ""
	}
	return r.Backend.Config.Hostname
}

// RecordedPath returns the path of the current workspace's state by the record of
// a local backend, or "" if there is no such record. The real tools go by the
// record, which holds -backend-config too, until the backend block changes.
func RecordedPath(root *eval.Root) string {
	r := readRecord(root)
	workspace, err := root.Workspace()
	if err != nil || r.Backend.Type != decode.LocalBackend {
		return ""
	}
	if workspace == eval.DefaultWorkspace {
		return cmp.Or(r.Backend.Config.Path, FileName)
	}
	return filepath.Join(cmp.Or(r.Backend.Config.WorkspaceDir, FileName+".d"), workspace, FileName)
}
