import signal

from dragoman.host import rare_collections

signal.signal(signal.SIGINT, signal.SIG_DFL)  # until the server takes over, Ctrl-C ends this with no traceback

with rare_collections():
    from dragoman.frontends.process import main

main()
