#!/bin/sh
# The job that every runner is given: it does what ~/task.sh says. Called with arguments, it is an
# agent for forks, and wraps the task in the least of Claude Code's stream format.
case "$1" in
  '') . "$HOME/task.sh"; exit ;;
  --version | --help) echo '0.0.1 (stand-in)'; exit ;;
esac

model=claude-sonnet-5-6
cached=cache_creation_input_tokens
for argument; do
  case "$previous" in
    --session-id) session=$argument ;;
    --resume) cached=cache_read_input_tokens resumed=$argument ;;
  esac
  previous=$argument
done
session=${session:-$resumed}

read -r _
echo '{"parentUuid":null}' >> "$HOME/.claude/projects/stand-in/$session.jsonl"
printf '{"type":"system","subtype":"init","session_id":"%s","model":"%s"}\n' "$session" $model
printf '{"type":"assistant","message":{"id":"msg_1","model":"%s","content":[],"usage":{"%s":100000}}}\n' \
  $model $cached
# The base's own jobs, such as a revival, have no task.
[ "${FORKS_CHILD%.*}" = api ] || . "$HOME/task.sh"
printf '{"type":"result","subtype":"success","is_error":false,"result":"done",'
printf '"model_usage_since_last_result":{"%s":{"costUSD":0.01}}}\n' $model
