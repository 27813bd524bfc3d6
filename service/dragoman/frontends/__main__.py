from dragoman.host import rare_collections

with rare_collections():
    from dragoman.frontends.process import main

main()
