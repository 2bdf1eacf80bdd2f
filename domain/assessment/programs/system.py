"""The programs of a Unix system, in the notation of `usage`."""

from domain.assessment.programs.usage import read_table

READING = r"""
echo|true|false|pwd|sleep|seq|basename|dirname|tr|expr|yes|which|type|whereis: reads inert text
whoami|id|uname|nproc|tty|arch|uptime|free|ps|pgrep|locale|getconf|printenv: reads inert text
exit|return|break|continue|wait|jobs: reads text; !opaque -p -x
printf: reads text
test|[|[[: reads read
date: reads strict text; text -d --date; read -r -f; joined -I --iso-8601; flag -u -R --utc
cat|tac|nl|head|tail|rev|fold|fmt|expand|unexpand|comm|cmp|od|hexdump|strings: reads read
base64: reads read; write -o --output
ls|stat|df|realpath|readlink|zcat|nm|objdump|readelf|size|cloc|tokei: reads read
md5sum|sha1sum|sha256sum|sha512sum|shasum|cksum: reads read
wc|du: reads read; !opaque --files0-from
file: reads read; !opaque -C --compile -f --files-from
cut|paste: reads read; text -d -f -c --delimiter
column: reads read; text -s -o
join: reads read; text -t
diff: reads read; text -x -I --exclude
tree: reads read; text -I -P -L; write -o; !overwrite -R
sort: reads read; text -k -t; write -o --output; !opaque --compress-program --files0-from
uniq: reads read write; text -f -s -w
xxd: reads read write; text -l -s -c -g
jq: reads text read; read -f --from-file -L; text --arg --argjson --indent;
    instead -f --from-file
grep|egrep|fgrep: reads text read; read -f --file; instead -e -f --regexp --file;
    text -e --regexp -A -B -C -m -d -D --include --exclude --exclude-dir; !opaque --pre
rg: reads text read; read -f --file --ignore-file;
    instead -e -f --regexp --file --files; flag --files;
    text -e --regexp -A -B -C -m -g -t -T -r -M -j -E -d --glob --type --replace --max-count;
    !opaque --pre --hostname-bin
fd|fdfind: reads text read; text -e -t -E -d; read --search-path --base-directory;
    !opaque -x -X --exec --exec-batch
find: reads
sed: reads strict text read; text -e --expression -l; joined -i --in-place;
    flag -n -E -r -s -u -z --quiet --silent --regexp-extended --null-data
awk|gawk|mawk|nawk: reads strict text read; text -F -v
"""

CHANGING = r"""
mkdir: folder; text -m --mode
touch: edit; text -d -t; read -r
chmod: alter; !overwrite -R --recursive
mktemp: strict text; flag -d -q -t -u --directory; text --suffix
tee: reads strict write; flag -a --append -i -p
cp|mv|ln: strict; text -t --target-directory;
    flag -a -r -R -p -v -f -i -n -u -s -T -L -P --recursive --force --verbose --archive --symbolic
    --no-clobber --no-target-directory
tar: strict; read -f --file -C --directory; text --exclude --strip-components;
    flag -c -x -t -z -j -J -a -v -p -k -O --create --extract --list --gzip --zstd --verbose;
    !delete --remove-files --delete
unzip: strict read; read -d; flag -l -t -p -q -n -v; !overwrite -o
zip: strict edit read; flag -r -q -9 -j; text -x; !delete -m -d
apply_patch: text
rm|rmdir|unlink|shred|srm|trash|trash-put|rimraf|del-cli: delete
gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd|compress|lzma: !delete
truncate: write; text -s --size; read -r
sponge: write
dd|install|patch|split|csplit|rename|fallocate|cpio|mkfs|wipefs|dos2unix|7z|gio: !overwrite
kill|pkill|killall|crontab|at|systemctl|service|shutdown|reboot|mount|umount: !outside text
apt|apt-get|dpkg|dnf|yum|apk|pacman|brew|snap|docker|podman|xdg-open|open: !outside text
chown|chgrp|chattr|setcap|passwd|useradd|usermod|visudo: !sudo text
"""

SENDING = r"""
curl|wget|http|https|xh|aria2c|lynx|w3m|ssh|mosh|sftp|ftp|lftp|telnet|nc|ncat|netcat: !send host
ping|dig|nslookup|host|whois|traceroute|nmap|socat|mail|mailx|sendmail|mutt|msmtp: !send host
scp|rsync|rclone|gh|glab|hub|aws|gcloud|gsutil|az|kubectl|helm|terraform|pulumi: !send remote
vercel|netlify|heroku|fly|flyctl|firebase|wrangler|twine|ngrok|gh-pages: !send remote
semantic-release|ansible|ansible-playbook|openssl|smtplib|ftplib|http.server: !send remote
"""

RUNNING = r"""
env: reads wraps strict command; flag -i -0 --ignore-environment; text -u --unset; enter -C --chdir
cross-env: reads wraps strict command
xargs: reads wraps strict command; text -n -P -L -I -s -d --max-args --max-procs;
    flag -0 -r -t -x --null --no-run-if-empty
timeout: reads wraps strict text command; text -s -k --signal --kill-after;
    flag -v --foreground --preserve-status
nice: reads wraps strict command; text -n --adjustment; flag -0 -1 -2 -3 -4 -5 -6 -7 -8 -9
ionice: reads wraps strict command; text -c -n
stdbuf: reads wraps strict command; text -i -o -e
time: reads wraps strict command; flag -p -v; text -f; write -o --output
nohup: wraps strict command
exec|builtin|setsid|busybox|toybox|unbuffer|noglob: reads wraps strict command
command: reads wraps strict command text; flag -p -v -V; instead -v -V
sh|bash|dash|zsh|ash|ksh: reads wraps strict script; text -o;
    flag -c -l -e -u -x -v -n --login --noprofile --norc
sudo|doas|pkexec|run0|sudoedit: !sudo command; text -u -g -p -h -C -D --user --group
su|runuser|sg: !sudo text; shell -c --command
chroot|nsenter|unshare|setpriv|gosu|su-exec: !sudo text command
eval|trap|watch: reads !opaque text
source|.: text
flock|taskset|chrt: !opaque text command
strace|ltrace|parallel|chronic|fakeroot|coproc|xvfb-run|nodemon|dotenv|shx: !opaque command
cd|pushd|popd|export|local|read|unset|set|shift|shopt|alias|hash|enable|let|fc|bind: !opaque text
declare|typeset|readonly|mapfile|readarray|getopts|compgen|complete|setopt|emulate: !opaque text
if|then|elif|else|fi|for|while|until|do|done|case|esac|select|function|{|}|!: !opaque text
fish|csh|tcsh|pwsh|powershell|expect|script|screen|tmux|gdb|lldb|osascript|m4|dc: !opaque text
vi|vim|nvim|ex|ed|emacs|nano|less|more|man|concurrently|entr|run-parts: !opaque text
sqlite3|psql|mysql|mongosh|redis-cli|irb|ipython|jshell|tclsh|pdb|timeit|code|runpy: !opaque text
"""

SYSTEM = read_table(READING + CHANGING + SENDING + RUNNING)
SYSTEM[":"] = SYSTEM["true"]
