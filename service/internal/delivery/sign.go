package delivery

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
)

// appendSignature adds the headers that identify and sign a request.
// During a rotation there is one signature for each secret, the newest first.
func appendSignature(head []byte, e *store.Endpoint, event store.EventID, body []byte, now time.Time) []byte {
	id, timestamp := event.String(), strconv.FormatInt(now.Unix(), 10)
	idHeader, timeHeader, signatureHeader := "X-HookForge-Event-Id", "X-HookForge-Timestamp", "X-HookForge-Signature"
	sign := func(secret string) string {
		return "sha256=" + hex.EncodeToString(mac([]byte(secret), timestamp+".", body))
	}
	if e.Signature == store.StandardWebhooks {
		head = appendHeader(head, idHeader, id)
		idHeader, timeHeader, signatureHeader = "webhook-id", "webhook-timestamp", "webhook-signature"
		sign = func(secret string) string {
			key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, store.SecretPrefix)) // the store made it
			return "v1," + base64.StdEncoding.EncodeToString(mac(key, id+"."+timestamp+".", body))
		}
	}
	signatures := sign(e.Secret)
	if now.Before(e.OldSecretEnd) {
		signatures += " " + sign(e.OldSecret)
	}
	head = appendHeader(head, idHeader, id)
	head = appendHeader(head, timeHeader, timestamp)
	return appendHeader(head, signatureHeader, signatures)
}

func mac(key []byte, prefix string, body []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(prefix))
	h.Write(body)
	return h.Sum(nil)
}
