# Starts processes that hide from a sweep: `shapes.pl FOLDER start SHAPE...`. A shape is a list of
# tricks, played in order. Each process writes its own identity to FOLDER/SHAPE, and none outlives
# $LIFETIME_S. This is Perl because Node can neither fork nor change its session.
use strict;
use warnings;
use POSIX ();

my $LIFETIME_S = 120;
my $MAX_CHILDREN = 300;
my $script = $0;
my ($folder, $shape, @tricks) = @ARGV;
my $on_rest = sub { };

my %TRICKS = (
  plain => sub { },
  group => sub { setpgrp(0, 0) },
  session => sub { POSIX::setsid() },
  orphan => \&orphan,
  parent => sub { if (fork) { report(); rest() } },
  # Leaves an orphan that keeps its marks, in the same session.
  mate => sub { unless (fork) { orphan(); report(); rest() } },
  'no-env' => sub { %ENV = (); go_on_through() },
  'no-limit' => sub {
    go_on_through('/bin/sh', '-c', 'ulimit -Sx unlimited || ulimit -Sw unlimited; exec "$@"', 'sh');
  },
  nohup => sub { go_on_through('nohup') },
  # A title this long overwrites the environment that /proc and ps show.
  title => sub { $0 = 'worker) R 1 1 1 (' . ' ' x 100_000 },
  deaf => sub { $SIG{TERM} = 'IGNORE' },
  stopped => sub { $on_rest = sub { kill 'STOP', $$ } },
  churn => sub { $on_rest = \&churn },
  heir => sub { $SIG{TERM} = sub { $SIG{TERM} = 'IGNORE'; leave_child(); exit } },
  storm => sub { $SIG{TERM} = sub { $SIG{TERM} = 'IGNORE'; storm() } },
);

$shape eq 'start' ? start(@tricks) : play();

# As in an agent's shell, the shapes begin under a live parent in a session of its own.
sub start {
  exit if fork;
  POSIX::setsid();
  for my $name (@_) {
    next if fork;
    ($shape, @tricks) = ($name, split / /, $name);
    play();
  }
  rest();
}

sub play {
  $TRICKS{ shift @tricks }->() while @tricks;
  report();
  append("$folder/ready", $shape);
  $on_rest->();
  rest();
}

sub go_on_through { exec @_, $^X, $script, $folder, $shape, @tricks or die "exec: $!" }

sub orphan {
  my $parent = $$;
  exit if fork;
  pause(0.001) while getppid == $parent;
}

sub leave_child {
  return if fork // 1;
  POSIX::setsid();
  report();
  rest();
}

sub storm {
  for (1 .. $MAX_CHILDREN) { leave_child(); pause(0.001) }
}

sub churn {
  for (1 .. $MAX_CHILDREN) {
    if (fork // 1) { wait; next }
    report();
    pause(0.05);
    exit;
  }
}

sub report {
  open my $stat, '<', '/proc/self/stat' or die $!;
  my @fields = split / /, <$stat> =~ s/.*\) //sr;
  append("$folder/$shape", "$$ $fields[19]");
}

sub append {
  my ($path, $line) = @_;
  open my $file, '>>', $path or die $!;
  print $file "$line\n";
  close $file;
}

sub pause { select undef, undef, undef, $_[0] }

sub rest {
  sleep 1 while time < $^T + $LIFETIME_S;
  exit;
}
