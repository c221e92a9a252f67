# A user's terminal, editor and build server: `build-server.pl FOLDER terminal|daemon`. The server
# runs a command with the variables in FOLDER/request, as Gradle and sccache do for their clients.
# Each process writes its pid to FOLDER/ROLE.
use strict;
use warnings;
use POSIX ();

my $LIFETIME_S = 120;
my ($folder, $kind) = @ARGV;
chdir $folder or die $!;
$SIG{CHLD} = 'IGNORE';

POSIX::setsid();
start('editor', \&rest);
start('server', \&serve);
# A daemon's session has lost its leader.
exit if $kind eq 'daemon';
report('terminal');
rest();

sub serve {
  select undef, undef, undef, 0.02 until -e 'request' or time > $^T + $LIFETIME_S;
  open my $request, '<', 'request' or die $!;
  my %variables = map { chomp; split /=/, $_, 2 } <$request>;
  unless (fork) {
    %ENV = %variables;
    exec 'sh', '-c', "(sleep $LIFETIME_S & echo \$! > orphan); echo \$\$ > command; exec sleep $LIFETIME_S";
  }
  start('other-command', \&rest);
  rest();
}

sub start {
  my ($role, $work) = @_;
  return if fork;
  report($role);
  $work->();
}

sub report {
  open my $file, '>', $_[0] or die $!;
  print $file "$$\n";
  close $file;
}

sub rest {
  sleep 1 while time < $^T + $LIFETIME_S;
  exit;
}
