// Package buckettest is a mock of S3 and of Google Cloud Storage, for tests. It checks no
// signature, and holds keys that a real server might refuse.
package buckettest

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// pageSize is small, so that most listings have several pages.
const pageSize = 2

// A Server has one bucket, named "b". It is an [http.Handler].
type Server struct {
	// Objects are contents by key. An older version has a key such as "net.zip@7".
	Objects map[string]string

	mu       sync.Mutex
	requests []*http.Request
}

// Requests returns those that came since the last call.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.requests
	s.requests = nil
	return all
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Clone(r.Context()))
	s.mu.Unlock()
	query := r.URL.Query()
	switch r.URL.Path {
	case "/b", "/b/":
		s.listForS3(w, query)
	case "/storage/v1/b/b/o":
		s.listForGCS(w, query)
	default:
		key := strings.TrimPrefix(r.URL.Path, "/b/")
		if version := query.Get("versionId") + query.Get("generation"); version != "" {
			key += "@" + version
		}
		content, found := s.Objects[key]
		if !found {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(content))
	}
}

func (s *Server) page(prefix, token string) (keys []string, next string) {
	keys = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Objects)), func(key string) bool {
		return !strings.HasPrefix(key, prefix) || key < token
	})
	if len(keys) > pageSize {
		return keys[:pageSize], keys[pageSize]
	}
	return keys, ""
}

func (s *Server) listForS3(w http.ResponseWriter, query url.Values) {
	type object struct {
		Key  string
		Size int
	}
	var reply struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []object
		IsTruncated           bool
		NextContinuationToken string `xml:",omitempty"`
	}
	keys, next := s.page(query.Get("prefix"), query.Get("continuation-token"))
	for _, key := range keys {
		reply.Contents = append(reply.Contents, object{key, len(s.Objects[key])})
	}
	reply.IsTruncated, reply.NextContinuationToken = next != "", next
	_ = xml.NewEncoder(w).Encode(reply)
}

func (s *Server) listForGCS(w http.ResponseWriter, query url.Values) {
	keys, next := s.page(query.Get("prefix"), query.Get("pageToken"))
	var items []map[string]string
	for _, key := range keys {
		items = append(items, map[string]string{"name": key, "size": strconv.Itoa(len(s.Objects[key]))})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"items": items, "nextPageToken": next})
}

// Zip returns an archive with one file.
func Zip(name, content string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	// Writing to memory cannot fail.
	file, _ := w.Create(name)
	_, _ = file.Write([]byte(content))
	_ = w.Close()
	return archive.String()
}
